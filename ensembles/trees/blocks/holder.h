/* A rank's side of boosting on blocks: it sums the blocks that it is told to, and may search one
 * slice. One thread uses a holder at a time. A cancelled call leaves it sound. */
#ifndef COVEY_ENSEMBLES_TREES_BLOCKS_HOLDER_H
#define COVEY_ENSEMBLES_TREES_BLOCKS_HOLDER_H

#include "ensembles/trees/blocks/step.h"

enum { SLICE_LIMIT = 32 };

typedef struct block_holder block_holder;

/* Borrows the request. Blocks beyond its `spare_bytes` are streamed, by as many of its threads as
 * that has room for. NULL without memory. */
block_holder *holder_create(const fit_request *request);

/* Takes in what step_write() wrote. The other calls are for this step. */
covey_status holder_read_step(block_holder *self, cursor order, covey_error *error);

typedef struct {
    const uint32_t *blocks;
    size_t block_count;
    size_t slice_count;    /* at most SLICE_LIMIT, and the tree's features */
    task_control *control; /* may be NULL */
} holder_duty;

typedef struct {
    growth_mark reached;
    gradient_sizes means;
    double catching_up_seconds;
    double work; /* the seconds that all else takes a typical core */
} holder_report;

/* Replaces the content of a buffer for each slice with the sums over the duty's blocks. */
covey_status holder_sum(block_holder *self, const holder_duty *duty, buffer *sums,
                        holder_report *report, covey_error *error);

/* Follows holder_sum(). From the sums of a slice over all blocks, appends two leaf_verdicts for
 * each survey. */
covey_status holder_search(block_holder *self, size_t slice, cursor sums, buffer *verdicts,
                           covey_error *error);

/* The round that this step begins, or 0. Only then may the scores of a block that was summed be
 * written, for another holder to read in this step or a later one. */
uint64_t holder_round_begun(const block_holder *self);
void holder_write_scores(const block_holder *self, size_t block, buffer *out);
covey_status holder_read_scores(block_holder *self, size_t block, cursor in, covey_error *error);

/* Accepts NULL. */
void holder_free(block_holder *self);

/* What a holder works in on one thread, with one streamed block, and what all blocks would take. */
double holder_working_bytes(const problem *posed, const block_layout *layout);
double holder_spillable_bytes(const problem *posed, const block_layout *layout);

#endif
