# COVEY_MPI
#
# Sets MPI_CFLAGS, MPI_LIBS, MPIEXEC and SLURM_MPI, the plugin of srun. covey_mpi becomes mpich or
# openmpi, as in Debian's names. It needs no compiler wrapper, since a plain mpicc or mpiexec
# belongs to whichever MPI the system prefers.
AC_DEFUN([COVEY_MPI], [
  COVEY_LIBRARY_OPTION([MPICH], [mpich], [MPICH])
  COVEY_LIBRARY_OPTION([OPENMPI], [openmpi], [Open MPI])
  _COVEY_CHOOSE_MPI
  AS_IF([test $covey_mpi = mpich], [
    COVEY_FIND_LIBRARY([MPICH], [mpich], [MPICH], [mpich mpi], [_COVEY_MPI_WITH([MPICH_NUMVERSION])],
      [mpich libmpich-dev], [
To build with Open MPI, pass --with-openmpi.])
    MPI_CFLAGS=$MPICH_CFLAGS MPI_LIBS=$MPICH_LIBS SLURM_MPI=pmi2
    covey_mpi_name=MPICH covey_version_macros=MPICH_VERSION
    covey_launchers='mpiexec.mpich mpiexec.hydra mpiexec'
  ], [
    COVEY_FIND_LIBRARY([OPENMPI], [openmpi], [Open MPI], [ompi-c mpi], [_COVEY_MPI_WITH([OPEN_MPI])],
      [openmpi-bin libopenmpi-dev])
    MPI_CFLAGS=$OPENMPI_CFLAGS MPI_LIBS=$OPENMPI_LIBS SLURM_MPI=pmix
    covey_mpi_name='Open MPI'
    covey_version_macros='OMPI_MAJOR_VERSION.OMPI_MINOR_VERSION.OMPI_RELEASE_VERSION'
    covey_launchers='mpiexec.openmpi mpiexec'
  ])
  AC_SUBST([MPI_CFLAGS])
  AC_SUBST([MPI_LIBS])
  AC_SUBST([SLURM_MPI])
  covey_mpi_prefix=$covey_prefix
  covey_mpi_version=`printf '#include <mpi.h>\ncovey_version %s\n' $covey_version_macros |
    $CC -E -P $MPI_CFLAGS $CPPFLAGS - | $SED -n 's/^covey_version //p' | tr -d '" '`
  AC_DEFINE_UNQUOTED([BUILT_FOR_MPI], ["$covey_mpi_name $covey_mpi_version"],
    [The MPI. It is here so that choosing another one rebuilds every object.])
  COVEY_CHECK_SAME_MPI([the compiler $CC], [],
    [Pass a plain compiler, as in CC=gcc, or choose its MPI with --with-mpich or --with-openmpi.])
  _COVEY_MPIEXEC
])

# _COVEY_MPI_WITH(MACRO)
#
# A program that links only with the MPI whose header defines MACRO.
AC_DEFUN([_COVEY_MPI_WITH], [AC_LANG_PROGRAM([[#include <mpi.h>]], [[return MPI_Init(0, 0) + $1;]])])

# _COVEY_CHOOSE_MPI
#
# Unasked, it takes Open MPI only where there is no MPICH.
AC_DEFUN([_COVEY_CHOOSE_MPI], [
  AC_REQUIRE([_COVEY_SEARCH_FUNCTIONS])
  AC_MSG_CHECKING([which MPI to use])
  covey_mpi=
  AS_CASE([$with_mpich$MPICH_LIBS:$with_openmpi$OPENMPI_LIBS],
    [:], [],
    [no:*|:?*], [AS_IF([test "$with_openmpi" = no], [covey_mpi=mpich], [covey_mpi=openmpi])],
    [*:|*:no], [covey_mpi=mpich],
    [AC_MSG_ERROR([both MPICH and Open MPI were asked for. Leave one out.])])
  AS_IF([test -z "$covey_mpi"], [
    covey_search_system "mpich mpi"
    COVEY_LINK_IFELSE([$covey_cflags], [$covey_libs], [_COVEY_MPI_WITH([MPICH_NUMVERSION])],
      [covey_mpi=mpich], [])])
  AS_IF([test -z "$covey_mpi"], [
    covey_search_system "ompi-c mpi"
    COVEY_LINK_IFELSE([$covey_cflags], [$covey_libs], [_COVEY_MPI_WITH([OPEN_MPI])],
      [covey_mpi=openmpi], [covey_mpi=mpich])])
  AC_MSG_RESULT([$covey_mpi])
])

# _COVEY_MPIEXEC
#
# Tries the launcher on two ranks. Where no job can run, as on some login nodes, its version decides.
# A launcher that doesn't fit gives status 3, by which scripts/common.sh knows it.
AC_DEFUN([_COVEY_MPIEXEC], [
  AC_ARG_VAR([MPIEXEC], [the launcher that the tests use])
  covey_chosen_launcher=$MPIEXEC
  AS_IF([test -n "$covey_mpi_prefix"], [covey_path=$covey_mpi_prefix/bin], [covey_path=$PATH])
  AS_IF([test -z "$MPIEXEC"], [AC_PATH_PROGS([MPIEXEC], [$covey_launchers], [], [$covey_path])])
  AS_IF([test -z "$MPIEXEC"], [AC_MSG_ERROR([found no mpiexec for $covey_mpi_name.
Install it (on Debian or Ubuntu, it is in mpich or openmpi-bin), or pass MPIEXEC=PATH or MPIEXEC=srun.])])

  AC_MSG_CHECKING([whether $MPIEXEC fits this $covey_mpi_name])
  covey_trial=
  AS_CASE([$cross_compiling:$MPIEXEC], [yes:*|*srun], [],
    [COVEY_LINK_IFELSE([$MPI_CFLAGS], [$MPI_LIBS],
      [AC_LANG_PROGRAM([[#include <mpi.h>
                         #include <stdio.h>]],
        [[int size;
          MPI_Init(0, 0);
          MPI_Comm_size(MPI_COMM_WORLD, &size);
          puts(size == 2 ? "joined" : "alone");
          return MPI_Finalize();]])],
      [covey_trial=`. "$srcdir/scripts/open-mpi.sh"
        timeout 30 $MPIEXEC -n 2 ./conftest$EXEEXT 2>&AS_MESSAGE_LOG_FD`])])
  AS_CASE([$covey_trial:$covey_mpi:`$MPIEXEC --version 2>&1`],
    [*joined*:*], [covey_fits=yes],
    [*alone*:*|*:mpich:*OpenRTE*|*:mpich:*"Open MPI"*|*:openmpi:*HYDRA*], [covey_fits=no],
    [*HYDRA*Version:*" $covey_mpi_version"*|*:openmpi:*") $covey_mpi_version"*], [covey_fits=assumed],
    [AS_IF([test -n "$covey_chosen_launcher"], [covey_fits=assumed], [covey_fits=no])])
  AC_MSG_RESULT([$covey_fits])
  AS_IF([test $covey_fits = no],
    [AC_MSG_ERROR([$MPIEXEC cannot start jobs of $covey_mpi_name $covey_mpi_version.
Pass MPIEXEC=PATH with that MPI's launcher. If this is it, the package is broken, as Ubuntu 24.04's
MPICH is: choose another with --with-openmpi or --with-mpich=PREFIX.], [3])])
])

# COVEY_CHECK_SAME_MPI(WHAT, LIBS, ADVICE)
#
# Stops if a program linked with LIBS and MPI would load two MPI libraries, or one that is not the
# version of mpi.h. Such a program links without complaint and fails when it runs.
AC_DEFUN([COVEY_CHECK_SAME_MPI], [
  AC_MSG_CHECKING([whether $1 fits this $covey_mpi_name])
  covey_fits=no covey_loaded=
  COVEY_LINK_IFELSE([$MPI_CFLAGS], [-Wl,--no-as-needed $2 $MPI_LIBS],
    [AC_LANG_PROGRAM([[#include <mpi.h>
                       #include <string.h>]],
      [[static char version[8192]; /* as long as any MPI's */
        int length;
        MPI_Get_library_version(version, &length);
        int is_known = !strncmp(version, "MPICH", 5) || !strncmp(version, "Open MPI", 8);
        return is_known && !strstr(version, "$covey_mpi_version");]])],
    [AS_IF([test "$cross_compiling" = yes], [covey_fits=assumed], [
      covey_loaded=`ldd conftest$EXEEXT 2>&AS_MESSAGE_LOG_FD |
        $AWK '$[]1 ~ /^libmpi(ch)?\.so/ { printf "%s%s", separator, $[]3 == "not" ? $[]1 : $[]3
                                          separator = " and " }'`
      AS_CASE([$covey_loaded], [*" and "*], [],
        [./conftest$EXEEXT >&AS_MESSAGE_LOG_FD 2>&1 && covey_fits=yes])])])
  AC_MSG_RESULT([$covey_fits])
  AS_IF([test $covey_fits = no], [AC_MSG_ERROR([$1 does not fit $covey_mpi_name $covey_mpi_version\
${covey_loaded:+: programs would load $covey_loaded}.
$3])])
])
