# COVEY_SCALAPACK
#
# Sets SCALAPACK_CFLAGS and SCALAPACK_LIBS. ScaLAPACK has no header to look for.
AC_DEFUN([COVEY_SCALAPACK], [
  AC_REQUIRE([COVEY_MPICH])
  COVEY_LIBRARY_OPTION([SCALAPACK], [scalapack], [ScaLAPACK])
  dnl Debian's scalapack-mpich.pc adds the flags of the default MPI, which may be Open MPI.
  AS_IF([test -z "$with_scalapack$SCALAPACK_LIBS"],
    [COVEY_LINK_IFELSE([], [-lscalapack-mpich], [AC_LANG_CALL([], [pdgemm_])],
      [SCALAPACK_LIBS=-lscalapack-mpich])])
  COVEY_FIND_LIBRARY([SCALAPACK], [scalapack], [ScaLAPACK], [scalapack-mpich scalapack],
    [AC_LANG_CALL([], [pdgemm_])], [libscalapack-mpich-dev])
  COVEY_CHECK_SAME_MPI([ScaLAPACK], [$SCALAPACK_LIBS],
    [Pass --with-scalapack=PREFIX with one built for this MPICH (Debian: libscalapack-mpich-dev).])
])
