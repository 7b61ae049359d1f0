/* Dense matrices: a dataset of an HDF5 file, or the caller's array. Needs no MPI. */
#ifndef COVEY_MATRIX_H
#define COVEY_MATRIX_H

#include <covey/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add precisions. */
typedef enum covey_precision { COVEY_FLOAT64 = 0, COVEY_FLOAT32 = 1 } covey_precision;

typedef enum covey_layout { COVEY_ROW_MAJOR = 0, COVEY_COLUMN_MAJOR = 1 } covey_layout;

/* Says where a matrix is. It is read, or written, by the calls that use it. */
typedef struct covey_matrix covey_matrix;

/* The dataset that `path` names as "FILE.h5:/dataset", which need not exist yet. An input file with
 * a single dataset may be named alone. Copies `path`.
 *
 * Floats of up to 32 bits are read as float32, and all other numbers as float64. A 1-D dataset is a
 * column, and a variable of a MATLAB -v7.3 file has the shape that it had in MATLAB. */
COVEY_API covey_status covey_matrix_open(const char *path, covey_matrix **matrix,
                                         covey_error *error);

/* The caller's array, as an input or an output. Its rows, or with COVEY_COLUMN_MAJOR its columns,
 * start `leading` numbers apart; 0 means that there are no gaps. Borrows `values` until the matrix
 * is freed. */
COVEY_API covey_status covey_matrix_wrap(void *values, covey_precision precision,
                                         covey_layout layout, size_t rows, size_t columns,
                                         size_t leading, covey_matrix **wrapped,
                                         covey_error *error);

/* As above, for an input only. */
COVEY_API covey_status covey_matrix_wrap_const(const void *values, covey_precision precision,
                                               covey_layout layout, size_t rows, size_t columns,
                                               size_t leading, covey_matrix **wrapped,
                                               covey_error *error);

/* Looks into the file, if there is one. Any of the three results may be NULL. */
COVEY_API covey_status covey_matrix_shape(const covey_matrix *matrix, size_t *rows, size_t *columns,
                                          covey_precision *precision, covey_error *error);

/* Accepts NULL. */
COVEY_API void covey_matrix_free(covey_matrix *matrix);

#ifdef __cplusplus
}
#endif
#endif
