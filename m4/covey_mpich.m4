# COVEY_MPICH
#
# Sets MPICH_CFLAGS, MPICH_LIBS and MPIEXEC. It needs no compiler wrapper, since a plain mpicc or
# mpiexec often belongs to Open MPI even where MPICH is installed.
AC_DEFUN([COVEY_MPICH], [
  COVEY_REQUIRE_LIBRARY([MPICH], [mpich], [MPICH], [mpich mpi],
    [AC_LANG_PROGRAM([[#include <mpi.h>]], [[return MPI_Init(0, 0) + MPICH_NUMVERSION;]])],
    [mpich libmpich-dev])
  covey_mpich_version=`printf '#include <mpi.h>\nversion MPICH_VERSION\n' |
    $CC -E -P $MPICH_CFLAGS $CPPFLAGS - | $SED -n 's/^version "\(.*\)"/\1/p'`
  COVEY_CHECK_SAME_MPI([the compiler $CC], [], [Pass a plain compiler, as in CC=gcc.])
  _COVEY_MPIEXEC
])

# _COVEY_MPIEXEC
#
# Tries the launcher on two ranks. Where no job can run, as on some login nodes, its version decides.
AC_DEFUN([_COVEY_MPIEXEC], [
  AC_ARG_VAR([MPIEXEC], [the launcher that the tests use])
  covey_chosen_launcher=$MPIEXEC
  AS_CASE([$with_mpich], [yes|""], [covey_path=$PATH], [covey_path=$with_mpich/bin])
  AS_IF([test -z "$MPIEXEC"],
    [AC_PATH_PROGS([MPIEXEC], [mpiexec.mpich mpiexec.hydra mpiexec], [], [$covey_path])])
  AS_IF([test -z "$MPIEXEC"], [AC_MSG_ERROR([found no mpiexec for MPICH.
Install it (on Debian or Ubuntu: apt-get install mpich), or pass MPIEXEC=PATH or MPIEXEC=srun.])])

  AC_MSG_CHECKING([whether $MPIEXEC fits this MPICH])
  covey_trial=
  AS_CASE([$cross_compiling:$MPIEXEC], [yes:*|*srun], [],
    [COVEY_LINK_IFELSE([$MPICH_CFLAGS], [$MPICH_LIBS],
      [AC_LANG_PROGRAM([[#include <mpi.h>
                         #include <stdio.h>]],
        [[int size;
          MPI_Init(0, 0);
          MPI_Comm_size(MPI_COMM_WORLD, &size);
          puts(size == 2 ? "joined" : "alone");
          return MPI_Finalize();]])],
      [covey_trial=`timeout 30 $MPIEXEC -n 2 ./conftest$EXEEXT 2>&AS_MESSAGE_LOG_FD`])])
  AS_CASE([$covey_trial:`$MPIEXEC --version 2>&1`],
    [*joined*:*], [covey_fits=yes],
    [*alone*:*|*OpenRTE*|*"Open MPI"*], [covey_fits=no],
    [*HYDRA*Version:*" $covey_mpich_version"*], [covey_fits=assumed],
    [AS_IF([test -n "$covey_chosen_launcher"], [covey_fits=assumed], [covey_fits=no])])
  AC_MSG_RESULT([$covey_fits])
  AS_IF([test $covey_fits = no], [AC_MSG_ERROR([$MPIEXEC cannot start jobs of MPICH $covey_mpich_version.
Pass MPIEXEC=PATH with that MPICH's launcher. If this is it, the package is broken, as Ubuntu
24.04's is: docs/install.md shows how to take MPICH from conda-forge.])])
])

# COVEY_CHECK_SAME_MPI(WHAT, LIBS, ADVICE)
#
# Stops if a program linked with LIBS and MPICH would load two MPI libraries, or one that is not
# the version of mpi.h. Such a program links without complaint and fails when it runs.
AC_DEFUN([COVEY_CHECK_SAME_MPI], [
  AC_MSG_CHECKING([whether $1 fits this MPICH])
  covey_fits=no covey_loaded=
  COVEY_LINK_IFELSE([$MPICH_CFLAGS], [-Wl,--no-as-needed $2 $MPICH_LIBS],
    [AC_LANG_PROGRAM([[#include <mpi.h>
                       #include <string.h>]],
      [[char version[MPI_MAX_LIBRARY_VERSION_STRING];
        int length;
        MPI_Get_library_version(version, &length);
        return !strstr(version, MPICH_VERSION) && !strncmp(version, "MPICH", 5);]])],
    [AS_IF([test "$cross_compiling" = yes], [covey_fits=assumed], [
      covey_loaded=`ldd conftest$EXEEXT 2>&AS_MESSAGE_LOG_FD |
        $AWK '$[]1 ~ /^libmpi(ch)?\.so/ { printf "%s%s", separator, $[]3 == "not" ? $[]1 : $[]3
                                          separator = " and " }'`
      AS_CASE([$covey_loaded], [*" and "*], [],
        [./conftest$EXEEXT >&AS_MESSAGE_LOG_FD 2>&1 && covey_fits=yes])])])
  AC_MSG_RESULT([$covey_fits])
  AS_IF([test $covey_fits = no], [AC_MSG_ERROR([$1 does not fit MPICH $covey_mpich_version\
${covey_loaded:+: programs would load $covey_loaded}.
$3])])
])
