/* One block of rows: a copy of their bins and labels, and what the trees so far make of them. All
 * of it follows from the table and the trees, so any rank can make it again. */
#ifndef COVEY_ENSEMBLES_TREES_BLOCKS_BLOCK_H
#define COVEY_ENSEMBLES_TREES_BLOCKS_BLOCK_H

#include "ensembles/trees/blocks/step.h"
#include "src/base/spill_arena.h"

/* What the blocks of a fit share on one rank. */
typedef struct {
    const fit_request *request;
    block_layout layout;
    const growth_step *step;
    const uint32_t *positions; /* 0, 1, 2 and so on */
    spill_arena *store;
} block_context;

/* A zeroed one with its number set is not loaded yet. */
typedef struct {
    size_t number;

    spillable scores;    /* may come before the rest */
    uint64_t trees;      /* that are in those */
    uint64_t linked_at;  /* the trees that are in `outputs` */
    size_t chosen_count; /* once it is loaded */

    spillable copy; /* holds these */
    frame bins;
    uint8_t *records;
    float *targets, *weights, *outputs;
    gradient_pair *pairs;
    uint32_t *rows;
    growing_leaf *leaves;

    /* The tree that the pairs and the leaves are for. */
    growth_mark grown;
    pair_units units;
    gradient_sizes means;
    bool records_have_pairs;
} row_block;

/* What a block of this many rows takes. */
size_t block_bytes(const problem *posed, const block_layout *layout, size_t rows);

/* Whether it needs block_catch_up() before block_advance(). */
bool block_is_behind(const row_block *block, const block_context *context);

/* Loads the block and scores it by the trees that it missed. Each step of `control` is about a
 * millisecond of a core. */
covey_status block_catch_up(row_block *block, const block_context *context, task_control *control,
                            covey_error *error);

/* Brings its pairs and leaves to the step in hand, and returns the nanoseconds that this takes a
 * typical core. `spare` has room for its rows. */
uint64_t block_advance(row_block *block, const block_context *context, uint32_t *spare);

/* A copy of the scores spares another rank most of catching up. */
void block_write_scores(const row_block *block, const block_context *context, buffer *out);
covey_status block_read_scores(row_block *block, const block_context *context, cursor in,
                               covey_error *error);

static inline bool block_is_spilled(const row_block *block)
{
    return block->scores.slab || block->copy.slab;
}

static inline void block_rest(const row_block *block)
{
    spillable_rest(block->scores);
    spillable_rest(block->copy);
}

#endif
