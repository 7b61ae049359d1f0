if HAVE_MPI
libinternal_la_SOURCES += \
	coding/scalapack/cholesky.c \
	coding/scalapack/cholesky.h \
	coding/scalapack/file_product.c \
	coding/scalapack/file_product.h \
	coding/scalapack/grid.c \
	coding/scalapack/grid.h \
	coding/scalapack/joint_write.c \
	coding/scalapack/joint_write.h \
	coding/scalapack/lockstep.c \
	coding/scalapack/lockstep.h \
	coding/scalapack/parallel_io.c \
	coding/scalapack/parallel_io.h \
	coding/scalapack/routines.h \
	coding/scalapack/submatrix.c \
	coding/scalapack/submatrix.h
else
libinternal_la_SOURCES += coding/scalapack/absent.c
endif

pkginclude_HEADERS += include/covey/matrix.h include/covey/scalapack.h
dist_example_DATA += examples/pdgemm.c

unit_tests += tests/unit/test_matrix
mpi_tests += tests/mpi/test_bridge tests/mpi/test_cholesky tests/mpi/test_file_product
mpi_tests += tests/mpi/test_pages
