/* Only a Covey that was configured --without-mpi has this header. */
#ifndef COVEY_WITHOUT_MPI
#define COVEY_WITHOUT_MPI 1
#endif
