libinternal_la_SOURCES += \
	predictor/model/forecast.h \
	predictor/model/history.h \
	predictor/model/probe.h \
	predictor/model/record.h \
	predictor/model/traits.h
