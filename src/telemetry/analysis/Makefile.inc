libinternal_la_SOURCES += \
	src/telemetry/analysis/analysis.h

libtestsupport_la_SOURCES += \
	tests/support/synthetic_trace.c \
	tests/support/synthetic_trace.h

# A tool of the system tests and benchmarks, which `make check` builds but must not run as a test.
EXTRA_PROGRAMS += tests/support/make-trace
tests_support_make_trace_SOURCES = tests/support/make-trace.c tests/support/synthetic_trace.c
tests_support_make_trace_CPPFLAGS = $(AM_CPPFLAGS)
tests_support_make_trace_LDADD = libinternal.la $(DEPENDENCY_LIBS)
check_DATA += tests/support/make-trace$(EXEEXT)
