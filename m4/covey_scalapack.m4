# COVEY_SCALAPACK
#
# Sets SCALAPACK_CFLAGS and SCALAPACK_LIBS, after COVEY_MPI. ScaLAPACK has no header to look for.
AC_DEFUN([COVEY_SCALAPACK], [
  COVEY_LIBRARY_OPTION([SCALAPACK], [scalapack], [ScaLAPACK])
  dnl Debian's .pc files add the flags of the default MPI, which may be the other one.
  AS_IF([test -z "$with_scalapack$SCALAPACK_LIBS"],
    [COVEY_LINK_IFELSE([], [-lscalapack-$covey_mpi], [AC_LANG_CALL([], [pdgemm_])],
      [SCALAPACK_LIBS=-lscalapack-$covey_mpi])])
  COVEY_FIND_LIBRARY([SCALAPACK], [scalapack], [ScaLAPACK], [scalapack-$covey_mpi scalapack],
    [AC_LANG_CALL([], [pdgemm_])], [libscalapack-$covey_mpi-dev])
  COVEY_CHECK_SAME_MPI([ScaLAPACK], [$SCALAPACK_LIBS],
    [Pass --with-scalapack=PREFIX with one built for this $covey_mpi_name (Debian: libscalapack-$covey_mpi-dev).])
])
