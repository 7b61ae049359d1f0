libinternal_la_SOURCES += \
	src/telemetry/counters.c \
	src/telemetry/counters.h \
	src/telemetry/recorder.c \
	src/telemetry/recorder.h \
	src/telemetry/span.h
