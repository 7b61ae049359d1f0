/* C = A B between files, by pdgemm or psgemm. It is collective throughout, so it waits for every
 * rank: the slowest sets the pace, and a frozen one stops it. */
#ifndef COVEY_SCALAPACK_FILE_PRODUCT_H
#define COVEY_SCALAPACK_FILE_PRODUCT_H

#include "coding/matrix/matrix.h"
#include "src/runtime/coordinator.h"

typedef struct {
    matrix_reader *a, *b;     /* opened with their transpositions, and of shapes that fit */
    const matrix_writer *c;   /* its precision is that of the arithmetic */
    const char *scratch_stem; /* for operands that are arrays */
} file_product;

typedef struct {
    int grid_rows, grid_columns; /* C is cut into this many blocks down and across */
    int block;                   /* the width of the panels that PBLAS multiplies */
    bool collective_io;          /* parallel HDF5 was used where the datasets allow it */
    double multiply_seconds;     /* from when all ranks hold their operands until all hold C */
    double machine_seconds;      /* reading, multiplying and writing, summed over the ranks */
} file_product_report;

/* For the job's table, with the context as its state. Its set-up does all the work. */
extern const stage_kind file_product_stage;

/* The root's part. C is written on return. */
covey_status file_product_lead(coordinator *root, const file_product *product,
                               file_product_report *report, covey_error *error);

#endif
