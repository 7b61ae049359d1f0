# One non-recursive build. Each folder's Makefile.inc appends to the lists declared here.

ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -include config.h -I$(srcdir) -I$(srcdir)/include \
	-DPKGLIBEXECDIR='"$(pkglibexecdir)"' \
	$(DEPENDENCY_CFLAGS) $(POPT_CFLAGS) $(CMOCKA_CFLAGS)
if !HAVE_MPI
AM_CPPFLAGS += -I$(srcdir)/src/runtime/without_mpi
endif

# Without fused multiply-adds, plain and vector code give the same bits. The other two floating
# point flags change no result; they let the compiler vectorise square roots and comparisons.
AM_CFLAGS = -std=c11 -Wall -Wextra $(WERROR_CFLAGS) -pthread -fvisibility=hidden \
	-ffp-contract=off -fno-math-errno -fno-trapping-math

# Each source is compiled once, as position-independent code that serves both libraries.
AM_LIBTOOLFLAGS = --tag=disable-static

EXTRA_DIST = NEWS.md docs scripts .clang-format .clang-tidy
CLEANFILES = covey-sealed.o

## The library

pkginclude_HEADERS = \
	include/covey/context.h \
	include/covey/core.h \
	include/covey/covey.h \
	include/covey/jobs.h \
	include/covey/model.h \
	include/covey/predictor.h \
	include/covey/table.h

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = covey.pc

noinst_LTLIBRARIES = libinternal.la
libinternal_la_SOURCES =
nodist_libinternal_la_SOURCES =
CLEANFILES += $(nodist_libinternal_la_SOURCES)

if INSTALL_SHARED
lib_LTLIBRARIES = libcovey.la
libcovey_la_SOURCES =
libcovey_la_LIBADD = libinternal.la $(DEPENDENCY_LIBS)
libcovey_la_LDFLAGS = -version-info 0:0:0 -export-symbols-regex '^covey_'
endif

# Internal names have no prefix, and an archive hides nothing. So the static library is a single
# object in which all but the public symbols have been made local.
if INSTALL_STATIC
lib_LIBRARIES = libcovey.a
else
noinst_LIBRARIES = libcovey.a
endif
libcovey_a_SOURCES =
libcovey_a_LIBADD = covey-sealed.o

covey-sealed.o: libinternal.la
	$(AM_V_GEN)$(LD) -r -o $@.open --whole-archive .libs/libinternal.a && \
	$(OBJCOPY) --wildcard --keep-global-symbol='covey_*' $@.open $@ && rm $@.open

exampledir = $(docdir)/examples
dist_example_DATA = examples/in_memory.c examples/one_row.c

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)/images'
	$(INSTALL_DATA) $(srcdir)/docs/*.md '$(DESTDIR)$(docdir)'
	$(INSTALL_DATA) $(srcdir)/docs/images/* '$(DESTDIR)$(docdir)/images'

uninstall-local:
	cd $(srcdir)/docs && for page in *.md images/*; do rm -f '$(DESTDIR)$(docdir)'/"$$page"; done

# Benchmark drivers and examples, built on request.
EXTRA_PROGRAMS =
CLEANFILES += $(EXTRA_PROGRAMS)

## The command, which can reach the public interface alone

bin_PROGRAMS = covey
pkglibexec_PROGRAMS =
covey_SOURCES =
covey_LDADD = libcovey.a $(POPT_LIBS) $(DEPENDENCY_LIBS) -lrt

## Tests, whose programs can reach everything

unit_tests =
mpi_tests =
system_tests =
test_helpers =

if HAVE_CMOCKA
check_LTLIBRARIES = libtestsupport.la
check_PROGRAMS = $(unit_tests) $(mpi_tests)
endif
libtestsupport_la_SOURCES =
LDADD = libtestsupport.la libinternal.la $(CMOCKA_LIBS) $(DEPENDENCY_LIBS)

if HAVE_MPI
TESTS = $(system_tests) $(check_PROGRAMS)
check_DATA = $(test_helpers)
else
TESTS = tests/system/without_mpi.sh
endif
LOG_COMPILER = $(srcdir)/tests/support/run-test
AM_TESTS_ENVIRONMENT = export COVEY_SOURCE='$(abs_srcdir)' COVEY_BUILD='$(abs_builddir)' \
	MPIEXEC='$(MPIEXEC)' CC='$(CC)';
EXTRA_DIST += tests/support/leaks.supp tests/support/run-test $(system_tests) \
	tests/system/without_mpi.sh

# For clang-tidy, which also reads the sources that no default target builds.
.PHONY: print-compile-flags
print-compile-flags:
	@echo $(DEFS) -I$(abs_builddir) $(AM_CPPFLAGS) $(CPPFLAGS) $(AM_CFLAGS)

include src/base/Makefile.inc
include src/table/Makefile.inc
include src/telemetry/Makefile.inc
include src/telemetry/analysis/Makefile.inc
include src/telemetry/page/Makefile.inc
include src/telemetry/export/Makefile.inc
include src/telemetry/live/Makefile.inc
include src/protocol/Makefile.inc
include src/runtime/Makefile.inc
include ensembles/Makefile.inc
include ensembles/objectives/Makefile.inc
include ensembles/features/Makefile.inc
include ensembles/trees/Makefile.inc
include ensembles/dense/Makefile.inc
include ensembles/onnx/Makefile.inc
include ensembles/explain/Makefile.inc
include coding/algebra/Makefile.inc
include coding/matrix/Makefile.inc
include coding/product/Makefile.inc
include coding/operator/Makefile.inc
include coding/sum/Makefile.inc
include coding/erasure/Makefile.inc
include coding/scalapack/Makefile.inc
include coding/planner/Makefile.inc
include predictor/model/Makefile.inc
include predictor/schedule/Makefile.inc
include predictor/inference/Makefile.inc
include src/job/Makefile.inc
include src/train/Makefile.inc
include src/predict/Makefile.inc
include src/predict/page/Makefile.inc
include src/matmul/Makefile.inc
include src/import/Makefile.inc
include src/plan/Makefile.inc
include src/report/Makefile.inc
include src/profile/Makefile.inc
include src/serve/Makefile.inc
include src/compact/Makefile.inc
include src/parquet/Makefile.inc
include src/pblas/Makefile.inc
include src/cli/Makefile.inc
include src/cli/shell/Makefile.inc
include python/Makefile.inc
include jobs/slurm/Makefile.inc
include tests/support/Makefile.inc
include tests/system/Makefile.inc
include tests/formats/Makefile.inc
include tests/fuzz/Makefile.inc
include bench/Makefile.inc
