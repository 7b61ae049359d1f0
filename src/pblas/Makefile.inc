# It finds the real routines through the dynamic linker, so there is no static one.
if HAVE_MPI
if INSTALL_SHARED
lib_LTLIBRARIES += libcovey-pblas.la
endif
endif
system_tests += tests/system/pblas.sh
libcovey_pblas_la_SOURCES = \
	src/pblas/gemm.c \
	src/pblas/grids.c \
	src/pblas/grids.h \
	src/pblas/settings.c \
	src/pblas/settings.h
libcovey_pblas_la_LIBADD = libcovey.la $(SCALAPACK_LIBS) $(MPI_LIBS) $(DL_LIBS)
libcovey_pblas_la_LDFLAGS = -version-info 0:0:0 -export-symbols-regex '^p[ds]gemm_$$'
