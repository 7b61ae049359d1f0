# The matrices that all of coding/ reads and writes are in coding/matrix/: see matrix.h there.
libinternal_la_SOURCES += \
	coding/matrix/matrix.h \
	coding/matrix/view.h \
	coding/scalapack/cholesky.h \
	coding/scalapack/file_product.h

pkginclude_HEADERS += include/covey/matrix.h
