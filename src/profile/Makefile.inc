pkginclude_HEADERS += include/covey/profile.h
libinternal_la_SOURCES += \
	src/profile/board.h \
	src/profile/calls.c \
	src/profile/calls.h \
	src/profile/job_record.c \
	src/profile/job_record.h \
	src/profile/iterations.c \
	src/profile/iterations.h \
	src/profile/monitor.c \
	src/profile/period.c \
	src/profile/period.h \
	src/profile/profiler.c \
	src/profile/profiler.h \
	src/profile/program.c \
	src/profile/program.h \
	src/profile/rank_record.c \
	src/profile/rank_record.h \
	src/profile/slicer.c \
	src/profile/slicer.h \
	src/profile/thread_watch.c \
	src/profile/thread_watch.h

# It is loaded into programs that have an MPI, a BLAS and an HDF5 of their own, so it needs none.
# Libtool would hide it in a folder, and leave it out of a static build.
pkglibexec_PROGRAMS += covey-profile.so
covey_profile_so_SOURCES = \
	src/profile/calls.c \
	src/profile/preload/attachment.c \
	src/profile/preload/attachment.h \
	src/profile/preload/binding.c \
	src/profile/preload/binding.h \
	src/profile/preload/entries.c \
	src/profile/preload/meter.c \
	src/profile/preload/meter.h \
	src/profile/preload/sampler.c \
	src/profile/preload/sampler.h \
	src/telemetry/counters.c \
	src/telemetry/papi_events.c
covey_profile_so_CFLAGS = $(AM_CFLAGS) -fPIC -ffunction-sections
covey_profile_so_LDADD = $(PAPI_LIBS) $(DL_LIBS) -lm
covey_profile_so_LINK = $(CC) $(covey_profile_so_CFLAGS) $(CFLAGS) $(LDFLAGS) -shared \
	-Wl,--gc-sections -o $@

unit_tests += tests/unit/test_period tests/unit/test_program_findings
system_tests += tests/system/profile.sh tests/system/profile_findings.sh
EXTRA_PROGRAMS += tests/support/spmd
tests_support_spmd_LDADD = $(MPI_LIBS)
test_helpers += tests/support/spmd$(EXEEXT)
EXTRA_DIST += tests/support/network-cluster tests/support/programs.sh tests/support/spmd.F90
