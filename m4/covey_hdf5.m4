# COVEY_HDF5
#
# Sets HDF5_CFLAGS and HDF5_LIBS. Covey makes no collective HDF5 call, so a serial build serves too.
AC_DEFUN([COVEY_HDF5], [
  COVEY_LIBRARY_OPTION([HDF5], [hdf5], [HDF5])
  COVEY_FIND_LIBRARY([HDF5], [hdf5], [HDF5], [hdf5-$covey_mpi hdf5-serial hdf5],
    [COVEY_CALL([hdf5.h], [H5Pset_file_locking])], [libhdf5-$covey_mpi-dev], [
Covey needs 1.10.7 or later (1.12.1 in that series), serial${covey_mpi_name:+ or built for this $covey_mpi_name}.])
  AS_IF([test "$with_mpi" != no], [COVEY_CHECK_SAME_MPI([HDF5], [$HDF5_LIBS],
    [Pass --with-hdf5=PREFIX with a serial HDF5 or one built for this $covey_mpi_name (Debian: libhdf5-$covey_mpi-dev).])])
])
