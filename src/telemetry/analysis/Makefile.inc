libinternal_la_SOURCES += \
	src/telemetry/analysis/analysis.c \
	src/telemetry/analysis/analysis.h \
	src/telemetry/analysis/awaited.c \
	src/telemetry/analysis/balance.c \
	src/telemetry/analysis/baseline.c \
	src/telemetry/analysis/baseline.h \
	src/telemetry/analysis/blame.c \
	src/telemetry/analysis/chores.c \
	src/telemetry/analysis/chores.h \
	src/telemetry/analysis/cost.c \
	src/telemetry/analysis/cost.h \
	src/telemetry/analysis/culprit.c \
	src/telemetry/analysis/culprit.h \
	src/telemetry/analysis/effort.h \
	src/telemetry/analysis/findings.h \
	src/telemetry/analysis/heat.c \
	src/telemetry/analysis/heat.h \
	src/telemetry/analysis/link_places.c \
	src/telemetry/analysis/links.c \
	src/telemetry/analysis/links.h \
	src/telemetry/analysis/measure.c \
	src/telemetry/analysis/moving.c \
	src/telemetry/analysis/positions.c \
	src/telemetry/analysis/positions.h \
	src/telemetry/analysis/root.c \
	src/telemetry/analysis/rounds.c \
	src/telemetry/analysis/rounds.h \
	src/telemetry/analysis/sample.h \
	src/telemetry/analysis/statistics.c \
	src/telemetry/analysis/statistics.h \
	src/telemetry/analysis/study.h \
	src/telemetry/analysis/survey.c \
	src/telemetry/analysis/thresholds.h \
	src/telemetry/analysis/topology.c \
	src/telemetry/analysis/waits.c \
	src/telemetry/analysis/wording.c \
	src/telemetry/analysis/wording.h

libtestsupport_la_SOURCES += \
	tests/support/synthetic_trace.c \
	tests/support/synthetic_trace.h

# A tool of the system tests and benchmarks, which `make check` builds but must not run as a test.
EXTRA_PROGRAMS += tests/support/make-trace
tests_support_make_trace_SOURCES = tests/support/make-trace.c tests/support/synthetic_trace.c
tests_support_make_trace_CPPFLAGS = $(AM_CPPFLAGS)
tests_support_make_trace_LDADD = libinternal.la $(DEPENDENCY_LIBS)
test_helpers += tests/support/make-trace$(EXEEXT)

unit_tests += tests/unit/test_findings tests/unit/test_odd_traces tests/unit/test_statistics
unit_tests += tests/unit/test_small_traces
system_tests += tests/system/findings.sh
EXTRA_DIST += tests/support/slowed-jobs.sh
