# COVEY_SCALAPACK
#
# Sets SCALAPACK_CFLAGS and SCALAPACK_LIBS. ScaLAPACK has no header to look for.
AC_DEFUN([COVEY_SCALAPACK], [
  AC_REQUIRE([COVEY_MPICH])
  COVEY_REQUIRE_LIBRARY([SCALAPACK], [scalapack], [ScaLAPACK], [scalapack-mpich scalapack],
    [AC_LANG_CALL([], [pdgemm_])], [libscalapack-mpich-dev])
  COVEY_CHECK_SAME_MPI([ScaLAPACK], [$SCALAPACK_LIBS],
    [Pass --with-scalapack=PREFIX with one built for this MPICH (Debian: libscalapack-mpich-dev).])
])
