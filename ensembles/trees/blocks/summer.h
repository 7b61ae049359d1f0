/* Summing blocks into the histograms of a step, on the threads of a rank. */
#ifndef COVEY_ENSEMBLES_TREES_BLOCKS_SUMMER_H
#define COVEY_ENSEMBLES_TREES_BLOCKS_SUMMER_H

#include "ensembles/trees/blocks/block.h"

typedef struct block_summer block_summer;

/* Borrows the context and the pool. Check memory->failed. */
block_summer *summer_make(const block_context *context, thread_pool *pool, arena *memory);

typedef struct {
    row_block *blocks;
    const uint32_t *chosen; /* of those; none is behind */
    size_t chosen_count;
    const active_feature *features;
    const feature_slice *slices;
    size_t slice_count;
    const task_control *control;
} summing;

/* Advances the blocks, and replaces the content of a buffer for each slice with their sums. Gives
 * the time that this takes a typical core. */
covey_status summer_run(block_summer *self, const summing *asked, buffer *sums,
                        uint64_t *nanoseconds, covey_error *error);

#endif
