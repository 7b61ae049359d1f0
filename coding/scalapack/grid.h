/* Process grids, and the block-cyclic matrices that are spread over them. */
#ifndef COVEY_SCALAPACK_GRID_H
#define COVEY_SCALAPACK_GRID_H

#include "coding/algebra/matrix.h"
#include "coding/scalapack/routines.h"
#include "src/base/arena.h"

typedef struct {
    int handle;
    int rows, columns;
    int row, column; /* of this rank; -1 if it is not in the grid */
} process_grid;

/* The rows of the grid of `ranks` ranks on which a result of this shape is computed soonest. */
int grid_best_rows(int ranks, size_t rows, size_t columns);

/* Collective. Ranks fill the grid column by column; `rows` divides their number. */
process_grid grid_create(MPI_Comm communicator, int rows);

process_grid grid_of_handle(int handle);
void grid_release(const process_grid *grid);

/* One dimension of a block-cyclic layout, as one rank sees it. */
typedef struct {
    size_t first_block, block;
    size_t processes;
    size_t turn; /* the first block that is this rank's */
} cyclic_axis;

cyclic_axis axis_of_rows(const process_grid *grid, const array_descriptor *layout);
cyclic_axis axis_of_columns(const process_grid *grid, const array_descriptor *layout);

/* How many of the first `count` indices are this rank's: also where the next one is kept. */
size_t axis_owned(cyclic_axis axis, size_t count);

/* The index that this rank keeps at position `local`. */
size_t axis_index(cyclic_axis axis, size_t local);

/* How many of the `left` positions from `local` on are neighbours in the whole matrix too. */
size_t axis_run(cyclic_axis axis, size_t local, size_t left);

typedef struct {
    array_descriptor layout;
    matrix local; /* this rank's part, column-major */
} spread_matrix;

typedef struct {
    size_t rows, columns, block_rows, block_columns;
} spread_shape;

/* A matrix of zeros in `memory`. Not collective, and may fail on some ranks only. */
covey_status spread_create(spread_matrix *made, const process_grid *grid, spread_shape shape,
                           covey_precision precision, arena *memory, covey_error *error);

#endif
