/* Searching one slice of the features for the best splits, from its sums over all blocks. */
#ifndef COVEY_ENSEMBLES_TREES_BLOCKS_SEARCHER_H
#define COVEY_ENSEMBLES_TREES_BLOCKS_SEARCHER_H

#include "ensembles/trees/blocks/block.h"

typedef struct {
    buffer *kept; /* by leaf: its words, from which its children's are subtracted */
    size_t leaf_limit;
    size_t *first_words; /* by survey */
} slice_searcher;

/* Check memory->failed, and call searcher_release() afterwards. */
slice_searcher searcher_make(const block_layout *layout, arena *memory);

typedef struct {
    const block_context *context;
    const active_feature *features; /* of the slice */
    feature_slice slice;
    thread_pool *pool;
} slice_search;

/* Appends two leaf_verdicts for each survey. They are zero if the scale did not hold the sums. */
covey_status searcher_run(slice_searcher *self, const slice_search *asked, cursor sums,
                          buffer *verdicts, covey_error *error);

void searcher_release(slice_searcher *self);

#endif
