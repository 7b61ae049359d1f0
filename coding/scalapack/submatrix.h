/* One rank's part of a submatrix of a caller's block-cyclic matrix, and its update from a file.
 * The file holds the transpose, so that the caller's columns are its rows. Nothing is collective.
 */
#ifndef COVEY_SCALAPACK_SUBMATRIX_H
#define COVEY_SCALAPACK_SUBMATRIX_H

#include "coding/matrix/matrix.h"
#include "coding/scalapack/grid.h"

/* As PBLAS takes it. */
typedef struct {
    char name; /* 'A', 'B' or 'C' */
    void *values;
    int row, column;       /* of the first element, counting from 1 */
    const int *descriptor; /* NULL on a rank outside the grid */
    int rows, columns;
} submatrix_arguments;

typedef struct {
    matrix_block place; /* in the whole matrix */
    cyclic_axis down, across;
    matrix_block owned; /* the part of `local` that lies in the submatrix; may be empty */
    matrix local;
} submatrix;

/* Checks the arguments as PBLAS would, but reports instead of aborting. */
covey_status submatrix_locate(submatrix *found, const submatrix_arguments *given,
                              covey_precision precision, covey_error *error);

submatrix submatrix_whole(const spread_matrix *of, const process_grid *grid);

/* Fills `target`, which has the shape of the transpose of `owned`, with this rank's numbers. */
covey_status submatrix_read(const submatrix *part, const matrix_reader *transpose, matrix target,
                            covey_error *error);

/* Makes it alpha times `added`, which is such a target, plus beta times itself. A term whose factor
 * is zero is not read, so that its NaNs don't spread. */
void submatrix_update(const submatrix *part, double alpha, matrix added, double beta);

#endif
