libinternal_la_SOURCES += \
	predictor/model/forecast.c \
	predictor/model/forecast.h \
	predictor/model/history.c \
	predictor/model/history.h \
	predictor/model/practice_member.c \
	predictor/model/practice_member.h \
	predictor/model/practice_table.c \
	predictor/model/practice_table.h \
	predictor/model/probe.c \
	predictor/model/probe.h \
	predictor/model/record.c \
	predictor/model/record.h \
	predictor/model/small_fit.c \
	predictor/model/small_fit.h \
	predictor/model/traits.c \
	predictor/model/traits.h \
	src/workflow/calibrate.c

pkginclude_HEADERS += include/covey/calibrate.h
covey_SOURCES += src/cli/calibrate.c
