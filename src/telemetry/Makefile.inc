libinternal_la_SOURCES += \
	src/telemetry/counter_choice.c \
	src/telemetry/counter_choice.h \
	src/telemetry/counters.c \
	src/telemetry/counters.h \
	src/telemetry/papi_events.c \
	src/telemetry/papi_events.h \
	src/telemetry/place.c \
	src/telemetry/place.h \
	src/telemetry/recorder.c \
	src/telemetry/recorder.h \
	src/telemetry/schedstat.h \
	src/telemetry/span.c \
	src/telemetry/span.h \
	src/telemetry/trace.h \
	src/telemetry/tracefile/columns.c \
	src/telemetry/tracefile/columns.h \
	src/telemetry/tracefile/heading.c \
	src/telemetry/tracefile/heading.h \
	src/telemetry/tracefile/log.h \
	src/telemetry/tracefile/log_read.c \
	src/telemetry/tracefile/log_write.c \
	src/telemetry/tracefile/log_write.h \
	src/telemetry/tracefile/messages.c \
	src/telemetry/tracefile/messages.h \
	src/telemetry/tracefile/open.c \
	src/telemetry/tracefile/rank_logs.c \
	src/telemetry/tracefile/rank_logs.h \
	src/telemetry/tracefile/read.c \
	src/telemetry/tracefile/read.h \
	src/telemetry/tracefile/stored_spans.c \
	src/telemetry/tracefile/stored_spans.h \
	src/telemetry/tracefile/write.c

unit_tests += tests/unit/test_trace_file
system_tests += tests/system/trace.sh
EXTRA_DIST += tests/support/read-live-log.py
