# The matrices that all of coding/ reads and writes are in coding/matrix/: see matrix.h there.
libinternal_la_SOURCES += \
	coding/matrix/contents.c \
	coding/matrix/contents.h \
	coding/matrix/dataset.c \
	coding/matrix/dataset.h \
	coding/matrix/matrix.h \
	coding/matrix/reader.c \
	coding/matrix/view.c \
	coding/matrix/view.h \
	coding/matrix/writer.c \
	coding/scalapack/cholesky.h \
	coding/scalapack/file_product.h \
	src/workflow/matrix_api.c

pkginclude_HEADERS += include/covey/matrix.h

unit_tests += tests/unit/test_matrix
