libinternal_la_SOURCES += \
	predictor/estimate.h \
	predictor/model/example.c \
	predictor/model/example.h \
	predictor/model/forecast.c \
	predictor/model/forecast.h \
	predictor/model/history.c \
	predictor/model/history.h \
	predictor/model/kind_model.c \
	predictor/model/kind_model.h \
	predictor/model/pilot.c \
	predictor/model/pilot.h \
	predictor/model/practice_table.c \
	predictor/model/practice_table.h \
	predictor/model/probe.c \
	predictor/model/probe.h \
	predictor/model/record.c \
	predictor/model/record.h \
	predictor/model/residual.c \
	predictor/model/residual.h \
	predictor/model/ridge.c \
	predictor/model/ridge.h \
	predictor/model/shipped.c \
	predictor/model/shipped.h \
	predictor/model/shipped_generated.inc \
	predictor/model/shipped_real.inc \
	predictor/model/traits.c \
	predictor/model/traits.h

pkginclude_HEADERS += include/covey/calibrate.h
unit_tests += tests/unit/test_forecast tests/unit/test_history
system_tests += tests/system/calibrate.sh

# Built on request, by `make bench/forecast`.
EXTRA_PROGRAMS += bench/forecast
bench_forecast_SOURCES = bench/forecast.c
bench_forecast_LDADD = libinternal.la $(DEPENDENCY_LIBS)
