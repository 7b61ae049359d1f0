# COVEY_OPENBLAS
#
# Sets OPENBLAS_CFLAGS, OPENBLAS_LIBS, LAPACKE_CFLAGS and LAPACKE_LIBS. Most builds of OpenBLAS
# contain LAPACKE; Debian's leaves it to a library of its own.
AC_DEFUN([COVEY_OPENBLAS], [
  COVEY_REQUIRE_LIBRARY([OPENBLAS], [openblas], [OpenBLAS], [openblas],
    [COVEY_CALL([cblas.h], [openblas_set_num_threads])], [libopenblas-dev])

  COVEY_LIBRARY_OPTION([LAPACKE], [lapacke], [LAPACKE])
  AC_MSG_CHECKING([whether OpenBLAS contains LAPACKE])
  COVEY_LINK_IFELSE([$OPENBLAS_CFLAGS], [$OPENBLAS_LIBS], [COVEY_CALL([lapacke.h], [LAPACKE_dposv])],
    [covey_has_lapacke=yes], [covey_has_lapacke=no])
  AC_MSG_RESULT([$covey_has_lapacke])
  AS_IF([test $covey_has_lapacke = no || test -n "$with_lapacke$LAPACKE_LIBS"],
    [COVEY_FIND_LIBRARY([LAPACKE], [lapacke], [LAPACKE], [lapacke],
      [COVEY_CALL([lapacke.h], [LAPACKE_dposv])], [liblapacke-dev])])
])
