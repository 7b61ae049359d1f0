AC_PREREQ([2.69])
AC_INIT([Covey], [0.1.0], [], [covey])
AC_CONFIG_SRCDIR([include/covey/covey.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar])
AM_SILENT_RULES([yes])

dnl Tools

: "${CFLAGS=-O3 -g}" "${ARFLAGS=cr}" "${AR_FLAGS=cr}"
AC_SUBST([ARFLAGS])
AC_PROG_CC
AC_PROG_CXX
AC_USE_SYSTEM_EXTENSIONS
AM_PROG_AR
LT_INIT([pic-only])
AM_CONDITIONAL([INSTALL_SHARED], [test "$enable_shared" = yes])
AM_CONDITIONAL([INSTALL_STATIC], [test "$enable_static" = yes])
AM_CONDITIONAL([CAN_RUN_PROGRAMS], [test "$cross_compiling" != yes])
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AS_IF([test -z "$OBJCOPY"], [AC_MSG_ERROR([found no objcopy. Install binutils.])])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([Install pkg-config, then run autoreconf again.])])
COVEY_PROCESSOR

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR_CFLAGS], [-Werror])])

dnl Libraries

COVEY_LIBRARY_SEARCH
AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi],
  [build for one process, without MPI, ScaLAPACK and PAPI, as on a server or a device])])
AM_CONDITIONAL([HAVE_MPI], [test "$with_mpi" != no])
AS_IF([test "$with_mpi" = no], [covey_mpi=serial with_papi=no with_cmocka=no], [COVEY_MPI])
COVEY_OPENBLAS
AS_IF([test "$with_mpi" != no], [COVEY_SCALAPACK])
COVEY_HDF5
COVEY_PAPI
COVEY_PROTOBUF_C
COVEY_PARQUET
COVEY_SERVING
COVEY_REQUIRE_LIBRARY([CSV], [libcsv], [libcsv], [csv],
  [COVEY_CALL([csv.h], [csv_parse])], [libcsv-dev])
COVEY_REQUIRE_LIBRARY([UTF8PROC], [utf8proc], [utf8proc], [libutf8proc utf8proc],
  [COVEY_CALL([utf8proc.h], [utf8proc_map])], [libutf8proc-dev])
COVEY_REQUIRE_LIBRARY([ZLIB], [zlib], [zlib], [zlib z],
  [COVEY_CALL([zlib.h], [crc32_z])], [zlib1g-dev])
COVEY_REQUIRE_LIBRARY([JANSSON], [jansson], [Jansson], [jansson],
  [COVEY_CALL([jansson.h], [json_dumpb])], [libjansson-dev])
COVEY_REQUIRE_LIBRARY([SQLITE], [sqlite], [SQLite], [sqlite3],
  [COVEY_CALL([sqlite3.h], [sqlite3_open_v2])], [libsqlite3-dev])
COVEY_REQUIRE_LIBRARY([POPT], [popt], [popt], [popt],
  [COVEY_CALL([popt.h], [poptGetContext])], [libpopt-dev])

COVEY_LIBRARY_OPTION([CMOCKA], [cmocka], [cmocka])
AS_IF([test "$with_cmocka" != no],
  [COVEY_FIND_LIBRARY([CMOCKA], [cmocka], [cmocka], [cmocka],
    [AC_LANG_CALL([], [_cmocka_run_group_tests])], [libcmocka-dev], [
To build without the unit and MPI tests, pass --without-cmocka.])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$with_cmocka" != no])

AC_SUBST([DEPENDENCY_CFLAGS], ["$MPI_CFLAGS $HDF5_CFLAGS $OPENBLAS_CFLAGS $LAPACKE_CFLAGS \
$SCALAPACK_CFLAGS $PAPI_CFLAGS $CSV_CFLAGS $ZLIB_CFLAGS $JANSSON_CFLAGS $PROTOBUF_C_CFLAGS \
$SQLITE_CFLAGS $UTF8PROC_CFLAGS $SERVING_CFLAGS"])

dnl The C library has iconv, but a prefix above may bring GNU libiconv, whose header renames it.
COVEY_LINK_IFELSE([$DEPENDENCY_CFLAGS], [], [COVEY_CALL([iconv.h], [iconv_open])],
  [ICONV_LIBS=], [ICONV_LIBS=-liconv])

dnl Before glibc 2.34, dlsym has a library of its own.
COVEY_LINK_IFELSE([], [], [COVEY_CALL([dlfcn.h], [dlsym])], [DL_LIBS=], [DL_LIBS=-ldl])
AC_SUBST([DL_LIBS])

dnl MPI is part of the public interface. The rest of what libcovey uses is private to it.
AC_SUBST([PRIVATE_LIBS], ["$HDF5_LIBS $OPENBLAS_LIBS $LAPACKE_LIBS $SCALAPACK_LIBS $PAPI_LIBS \
$CSV_LIBS $ZLIB_LIBS $JANSSON_LIBS $PROTOBUF_C_LIBS $SQLITE_LIBS $UTF8PROC_LIBS $ICONV_LIBS \
$SERVING_LIBS $DL_LIBS -lm -pthread"])
AC_SUBST([DEPENDENCY_LIBS], ["$PRIVATE_LIBS $MPI_LIBS"])

AC_CONFIG_FILES([Makefile covey.pc])
AC_OUTPUT

AC_MSG_NOTICE([Covey $VERSION is ready to build.

  Prefix       $prefix
  Compiler     $CC $CFLAGS
  Libraries    shared: $enable_shared, static: $enable_static
  AVX2 clones  $covey_cv_target_clones
  Launcher     ${MPIEXEC:-none}
  MPI          ${covey_mpi_name:-left out}${MPI_LIBS:+ $covey_mpi_version: $MPI_LIBS}
  OpenBLAS     $OPENBLAS_LIBS
  LAPACKE      ${LAPACKE_LIBS:-within OpenBLAS}
  ScaLAPACK    ${SCALAPACK_LIBS:-left out}
  HDF5         $HDF5_LIBS
  PAPI         ${PAPI_LIBS:-left out}
  Parquet      ${PARQUET_LIBS:-left out; --with-parquet=PREFIX adds it}
  Serving      ${SERVING_LIBS:-left out; --enable-serving says what it needs}
])
