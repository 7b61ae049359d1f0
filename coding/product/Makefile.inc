pkginclude_HEADERS += include/covey/matmul.h

libinternal_la_SOURCES += \
	coding/product/assembly.c \
	coding/product/assembly.h \
	coding/product/band.c \
	coding/product/band.h \
	coding/product/chores.c \
	coding/product/chores.h \
	coding/product/ledger.c \
	coding/product/ledger.h \
	coding/product/permits.c \
	coding/product/permits.h \
	coding/product/product.c \
	coding/product/product.h \
	coding/product/schedule.c \
	coding/product/schedule.h \
	coding/product/segments.c \
	coding/product/segments.h \
	coding/product/share.c \
	coding/product/share.h \
	coding/product/shelf.c \
	coding/product/shelf.h \
	coding/product/stash.c \
	coding/product/stash.h \
	coding/product/tasks.c \
	coding/product/tasks.h \
	coding/product/tiling.c \
	coding/product/tiling.h

libtestsupport_la_SOURCES += tests/support/products.c tests/support/products.h
unit_tests += tests/unit/test_product_ledger tests/unit/test_product_schedule
mpi_tests += tests/mpi/test_matmul tests/mpi/test_product_output
system_tests += tests/system/matmul.sh

# A tool of the system tests, which `make check` builds but must not run as a test.
EXTRA_PROGRAMS += tests/support/matrices
tests_support_matrices_SOURCES = tests/support/matrices.c tests/support/products.c
tests_support_matrices_CPPFLAGS = $(AM_CPPFLAGS)
tests_support_matrices_LDADD = libinternal.la $(DEPENDENCY_LIBS)
test_helpers += tests/support/matrices$(EXEEXT)

EXTRA_DIST += bench/matmul.py
