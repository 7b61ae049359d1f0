#include "coding/scalapack/parallel_io.h"

#include "coding/matrix/dataset.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *path, *dataset;
    size_t row, column; /* as the dataset is stored */
    matrix block;
} transfer;

#ifdef H5_HAVE_PARALLEL

parallel_io parallel_io_choose(const lockstep *ranks)
{
    MPI_Comm node;
    int neighbours = ranks->size;
    if (MPI_Comm_split_type(ranks->communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node) ==
        MPI_SUCCESS) {
        MPI_Comm_size(node, &neighbours);
        MPI_Comm_free(&node);
    }
    return (parallel_io){ranks, neighbours < ranks->size};
}

static covey_status verdict(const lockstep *ranks, const transfer *job, bool succeeded,
                            covey_error *error)
{
    covey_status status = COVEY_OK;
    if (!succeeded)
        status =
            FAIL(error, COVEY_FAILED, "parallel HDF5 cannot read %s:%s", job->path, job->dataset);
    return lockstep_agree(ranks, status, error);
}

static covey_status transfer_in_scope(const lockstep *ranks, const transfer *job, hdf5_scope *scope,
                                      covey_error *error)
{
    hid_t access = hdf5_unlocked_access(scope);
    H5Pset_fapl_mpio(access, ranks->communicator, MPI_INFO_NULL);
    hid_t handle = hdf5_keep(scope, H5Fopen(job->path, H5F_ACC_RDONLY, access));
    hid_t dataset = hdf5_keep(scope, H5Dopen2(handle, job->dataset, H5P_DEFAULT));
    const hsize_t start[] = {job->row, job->column};
    const hsize_t count[] = {job->block.rows, job->block.columns};
    hid_t stored = hdf5_keep(scope, H5Dget_space(dataset));
    hid_t held = hdf5_keep(scope, H5Screate_simple(2, count, NULL));
    hid_t together = hdf5_keep(scope, H5Pcreate(H5P_DATASET_XFER));
    herr_t selected = count[0] * count[1] == 0
                          ? H5Sselect_none(stored)
                          : H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL);
    TRY(verdict(ranks, job,
                selected >= 0 && held >= 0 && H5Pset_dxpl_mpio(together, H5FD_MPIO_COLLECTIVE) >= 0,
                error));

    hid_t type = hdf5_type_of(job->block.type);
    herr_t moved = H5Dread(dataset, type, held, stored, together, job->block.data);
    return verdict(ranks, job, moved >= 0, error);
}

static covey_status transfer_together(const lockstep *ranks, const transfer *job,
                                      covey_error *error)
{
    hdf5_scope scope;
    hdf5_begin(&scope);
    covey_status status = transfer_in_scope(ranks, job, &scope, error);
    bool closed = hdf5_end(&scope);
    return status == COVEY_OK ? verdict(ranks, job, closed, error) : status;
}

#else

parallel_io parallel_io_choose(const lockstep *ranks)
{
    return (parallel_io){ranks, false};
}

static covey_status transfer_together(const lockstep *ranks, const transfer *job,
                                      covey_error *error)
{
    (void)ranks;
    return FAIL(error, COVEY_FAILED, "a serial HDF5 cannot open %s on all ranks", job->path);
}

#endif

/* MPI-IO takes what comes before a colon for the name of a file system, and counts in ints. */
static bool suits_mpi_io(parallel_io io, const char *path, matrix block)
{
    return io.collective && !strchr(path, ':') &&
           block.rows * block.columns * precision_bytes(block.type) <= INT_MAX;
}

static covey_status read_transposing(parallel_io io, transfer job, covey_error *error)
{
    matrix to = job.block;
    void *staged = malloc(to.rows * to.columns * precision_bytes(to.type) + 1);
    job.block = matrix_packed(staged, to.columns, to.rows, to.type);
    covey_status status = lockstep_agree(io.ranks, staged ? COVEY_OK : NO_MEMORY(error), error);
    if (status == COVEY_OK)
        status = transfer_together(io.ranks, &job, error);
    if (status == COVEY_OK)
        matrix_copy(to, matrix_transpose(job.block));
    free(staged);
    return status;
}

covey_status parallel_read(parallel_io io, const matrix_reader *reader, size_t row, size_t column,
                           matrix to, covey_error *error)
{
    /* HDF5 gives up collective reads when it has to convert, and gains little on chunks. */
    int64_t together =
        suits_mpi_io(io, reader->path, to) && reader->whole.data && reader->precision == to.type;
    TRY(lockstep_reduce(io.ranks, MPI_MIN, &together, error));
    if (!together)
        return lockstep_agree(io.ranks, matrix_read(reader, row, column, to, error), error);
    if (reader->transposed)
        return read_transposing(io, (transfer){reader->path, reader->dataset, column, row, to},
                                error);
    return transfer_together(io.ranks, &(transfer){reader->path, reader->dataset, row, column, to},
                             error);
}
