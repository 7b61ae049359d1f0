#include "coding/scalapack/lockstep.h"

#include <cblas.h>
#include <limits.h>

enum { THREAD_BYTES = 64 << 20 };

covey_status lockstep_begin(lockstep *ranks, const covey_context *context, covey_error *error)
{
    *ranks = (lockstep){MPI_COMM_NULL, context->rank, context->size, 0};
    if (context->communicator == MPI_COMM_NULL)
        return BAD_INPUT(
            error,
            "this job needs ScaLAPACK, and so MPI. Give it a communicator, such as MPI_COMM_SELF.");
    MPI_Request request;
    TRY(mpi_status(MPI_Comm_idup(context->communicator, &ranks->communicator, &request),
                   "MPI_Comm_idup", error));
    return mpi_wait(&request, error);
}

void lockstep_use_threads(lockstep *ranks, size_t threads)
{
    /* OpenBLAS would wait for a thread that it had no room to start. */
    threads = size_min(threads, size_max(memory_mappable() / THREAD_BYTES, 1));
    ranks->callers_blas_threads = openblas_get_num_threads();
    openblas_set_num_threads((int)threads);
}

covey_status lockstep_reduce(const lockstep *ranks, MPI_Op operation, int64_t *value,
                             covey_error *error)
{
    const int64_t mine = *value;
    MPI_Request request;
    TRY(mpi_status(
        MPI_Iallreduce(&mine, value, 1, MPI_INT64_T, operation, ranks->communicator, &request),
        "MPI_Iallreduce", error));
    return mpi_wait(&request, error);
}

covey_status lockstep_broadcast(const lockstep *ranks, int from, void *bytes, size_t size,
                                covey_error *error)
{
    if (size > INT_MAX) /* on every rank alike */
        return FAIL(error, COVEY_FAILED, "a broadcast between ranks exceeds 2 GiB");
    MPI_Request request;
    TRY(mpi_status(MPI_Ibcast(bytes, (int)size, MPI_BYTE, from, ranks->communicator, &request),
                   "MPI_Ibcast", error));
    return mpi_wait(&request, error);
}

covey_status lockstep_agree(const lockstep *ranks, covey_status status, covey_error *error)
{
    int64_t first_failed = status == COVEY_OK ? ranks->size : ranks->rank;
    TRY(lockstep_reduce(ranks, MPI_MIN, &first_failed, error));
    if (first_failed == ranks->size)
        return status;
    error->status = status;
    TRY(lockstep_broadcast(ranks, (int)first_failed, error, sizeof *error, error));
    if (first_failed != ROOT)
        error_format(error, error->status, "rank %d: %s", (int)first_failed, error->message);
    return error->status == COVEY_OK ? COVEY_FAILED : error->status;
}

void lockstep_end(lockstep *ranks)
{
    if (ranks->callers_blas_threads > 0)
        openblas_set_num_threads(ranks->callers_blas_threads);
    if (ranks->communicator != MPI_COMM_NULL)
        MPI_Comm_free(&ranks->communicator);
}
