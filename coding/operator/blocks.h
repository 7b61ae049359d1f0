/* Making an operator's blocks from its source. */
#ifndef COVEY_OPERATOR_BLOCKS_H
#define COVEY_OPERATOR_BLOCKS_H

#include "coding/operator/stripes.h"

typedef struct {
    striping layout;
    operator_source source;
    bool transposed;
} block_maker;

/* Fills `panel` with the rows of `block` from `row` on; both that and their number are even. Every
 * source row is scaled first, and noted at its place in `notes`, which has one for each of
 * block_sources(). Safe from several threads, for different panels. */
covey_status block_make_panel(const block_maker *maker, block_name block, size_t row, matrix panel,
                              row_notes notes, covey_error *error);

#endif
