libinternal_la_SOURCES += \
	coding/operator/blocks.c \
	coding/operator/blocks.h \
	coding/operator/harvest.c \
	coding/operator/harvest.h \
	coding/operator/operator.c \
	coding/operator/operator.h \
	coding/operator/share.c \
	coding/operator/share.h \
	coding/operator/source.h \
	coding/operator/stripes.c \
	coding/operator/stripes.h

pkginclude_HEADERS += include/covey/operator.h
dist_example_DATA += examples/power_iteration.c

mpi_tests += tests/mpi/test_operator tests/mpi/test_rounds
system_tests += tests/system/operator.sh

EXTRA_PROGRAMS += bench/resident_rounds examples/power_iteration
bench_resident_rounds_LDADD = libinternal.la $(DEPENDENCY_LIBS)
examples_power_iteration_LDADD = libcovey.a $(DEPENDENCY_LIBS)
EXTRA_DIST += bench/resident.py
