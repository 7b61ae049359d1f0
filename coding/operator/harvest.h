/* The root's collection of one application's blocks, from which it decodes y stripe by stripe. */
#ifndef COVEY_OPERATOR_HARVEST_H
#define COVEY_OPERATOR_HARVEST_H

#include "coding/algebra/decoder.h"
#include "coding/operator/stripes.h"
#include "src/base/arena.h"

typedef struct {
    striping layout;
    size_t stripes_left;    /* 0 once y is known */
    size_t stripes_doubted; /* of those, the ones whose decoding was not to be trusted */
    size_t decoded_blocks;  /* over all applications */

    arena memory;
    buffer room;
    matrix products;    /* the operator's rows, padded, and then the parity; all still scaled */
    row_notes notes;    /* of those rows */
    line_facts columns; /* borrowed: of the columns of x */
    struct stripe_state *stripes;
    decoder *decoding;
    matrix *blocks;
    size_t *wanted, requests;
} harvest;

/* The same numbers. A vector is described as one long run, which the algebra's kernels prefer to
 * many rows of one number. */
static inline matrix in_long_runs(matrix of)
{
    if (of.columns == 1 && of.stride == 1 && !of.transposed)
        return matrix_transpose(matrix_packed(of.data, 1, of.rows, of.type));
    return of;
}

/* Call harvest_release() afterwards, on failure too. */
covey_status harvest_create(harvest *self, striping layout, covey_error *error);

/* Forgets all blocks, and makes room for a y of `width` columns. */
covey_status harvest_begin(harvest *self, size_t width, line_facts columns, covey_error *error);

/* True for a block that is missing from a stripe that is not known yet. */
bool harvest_lacks(const harvest *self, block_name block);

/* A block that would help if it were recomputed. Successive calls go round all of them, or
 * while any stripe is doubted, round those of such stripes. */
block_name harvest_next_wanted(harvest *self);

/* Takes in the next block of a rank's result. True if it was lacking, with its name in `*block`. */
bool harvest_take(harvest *self, cursor *result, block_name *block);

void harvest_finish(const harvest *self, matrix y);

void harvest_release(harvest *self);

#endif
