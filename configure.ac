AC_PREREQ([2.69])
AC_INIT([Covey], [0.1.0], [], [covey])
AC_CONFIG_SRCDIR([include/covey/covey.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O3 -g}"
AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AM_PROG_AR
LT_INIT([pic-only])
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AM_CONDITIONAL([BUILD_SHARED], [test "$enable_shared" = yes])
AC_C_BIGENDIAN([AC_MSG_ERROR([Covey needs a little-endian machine])], [:])

AC_LINK_IFELSE([AC_LANG_PROGRAM(
    [[__attribute__((target_clones("avx2", "default"))) static int twice(int x) { return 2 * x; }]],
    [[return twice(0);]])],
  [AC_DEFINE([HAVE_TARGET_CLONES], [1], [Define if the loader can pick a function's AVX2 clone.])])

PKG_CHECK_MODULES([DEPENDENCY], [mpich hdf5-mpich openblas lapacke papi jansson zlib])
DEPENDENCY_LIBS="$DEPENDENCY_LIBS -lcsv -lm"
AC_DEFINE([HAVE_PAPI], [1], [Define to read performance counters with PAPI.])
PKG_CHECK_MODULES([POPT], [popt])
PKG_CHECK_MODULES([CMOCKA], [cmocka])
AC_PATH_PROGS([MPIEXEC], [mpiexec.mpich mpiexec])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
