/* A dataset of an HDF5 file as a matrix of numbers, in the order that it is stored. */
#ifndef COVEY_MATRIX_DATASET_H
#define COVEY_MATRIX_DATASET_H

#include "coding/algebra/matrix.h"
#include "src/base/arena.h"
#include "src/base/hdf5_packing.h"
#include "src/base/inputs.h"

/* A zeroed dataset is closed. */
typedef struct {
    const char *name;  /* its path in the file */
    const char *place; /* "FILE:/name", for messages */
    matrix stored;     /* `values` is NULL unless the dataset is mapped */
    bool is_vector;
    bool column_major; /* its writer, MATLAB, meant the transpose of what is stored */

    hdf5_packing packing;

    input_set files; /* all that its numbers depend on */
    file holder;     /* the one that has the dataset */
    void *mapping;
    size_t mapped_size;
    hid_t handle; /* positive while it is open, which it stays only if it can't be mapped */
} matrix_dataset;

/* Without a `name`, the file's only dataset. Call dataset_close() afterwards, on failure too. */
covey_status dataset_open(matrix_dataset *opened, const char *path, const char *name, arena *memory,
                          covey_error *error);

/* Fills `to` from (`row`, `column`) on, unpacked. Refuses a fill value. Safe from several threads.
 */
covey_status dataset_read(const matrix_dataset *opened, size_t row, size_t column, matrix to,
                          covey_error *error);

void dataset_close(matrix_dataset *opened);

static inline hid_t hdf5_type_of(covey_precision precision)
{
    return precision == COVEY_FLOAT32 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

#endif
