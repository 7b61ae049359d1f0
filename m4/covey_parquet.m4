# COVEY_PARQUET
#
# Sets PARQUET_CFLAGS, PARQUET_LIBS and the conditional HAVE_PARQUET. Without --with-parquet it
# tries pkg-config and then the active conda environment, and goes on without Parquet if both fail.
AC_DEFUN([COVEY_PARQUET], [
  AC_REQUIRE([_COVEY_SEARCH_FUNCTIONS])
  COVEY_LIBRARY_OPTION([PARQUET], [parquet], [libparquet])
  AC_MSG_CHECKING([for libparquet])
  covey_found=no covey_prefix=
  AS_CASE([$with_parquet],
    [no], [],
    [""|yes], [AS_IF([test -n "$PKG_CONFIG" && $PKG_CONFIG --exists parquet],
      [covey_prefix=`$PKG_CONFIG --variable=prefix parquet`], [covey_prefix=$CONDA_PREFIX])],
    [covey_prefix=$with_parquet])
  AS_IF([test -z "$PARQUET_LIBS" && test -n "$covey_prefix" &&
         covey_search_prefix parquet "$covey_prefix"],
    [PARQUET_CFLAGS=`echo " $covey_cflags" | sed 's/ -I/ -isystem /g'`
     PARQUET_LIBS="$covey_libs -larrow"])
  AS_IF([test "$with_parquet" != no && test -n "$PARQUET_LIBS"], [
    AC_LANG_PUSH([C++])
    COVEY_LINK_IFELSE([-std=c++20 $PARQUET_CFLAGS], [$PARQUET_LIBS],
      [AC_LANG_PROGRAM([[#include <parquet/arrow/reader.h>]],
        [[return parquet::arrow::FileReaderBuilder().Build().ValueOrDie()
                     ->GetRecordBatchReader({0}, {0}).ok();]])], [covey_found=yes])
    AC_LANG_POP([C++])])
  AC_MSG_RESULT([$covey_found])
  AS_IF([test $covey_found = no], [PARQUET_CFLAGS= PARQUET_LIBS=])
  AS_IF([test $covey_found = no && test -n "$with_parquet" && test "$with_parquet" != no],
    [AC_MSG_ERROR([found no usable libparquet${covey_prefix:+ in $covey_prefix} (config.log has the details).
It needs a recent one (25 works), as from conda-forge or Spack, and a compiler for C++20.])])
  AM_CONDITIONAL([HAVE_PARQUET], [test $covey_found = yes])
])
