/* Under MPICH 5's default network module, UCX, an MPI_Recv from MPI_ANY_SOURCE never returns if its
 * message has already arrived from another node, and ScaLAPACK's broadcasts receive that way. MPI's
 * profiling interface lets a program replace the call. That holds for the whole process, so the
 * command does it and the library does not. */
#include <covey/core.h>
#include <mpi.h>

#if defined(MPICH) && MPICH_NUMVERSION >= 50000000

COVEY_API int MPI_Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag,
                       MPI_Comm comm, MPI_Status *status)
{
    MPI_Status envelope = {.MPI_SOURCE = source};
    int code = source == MPI_ANY_SOURCE ? PMPI_Probe(source, tag, comm, &envelope) : MPI_SUCCESS;
    if (code != MPI_SUCCESS)
        return code;
    return PMPI_Recv(buf, count, datatype, envelope.MPI_SOURCE, tag, comm, status);
}

#endif
