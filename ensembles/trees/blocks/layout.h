/* How a table is cut into blocks of rows, and the sizes of boosting on them. The data and the
 * settings alone fix all this, never the ranks or the memory. */
#ifndef COVEY_ENSEMBLES_TREES_BLOCKS_LAYOUT_H
#define COVEY_ENSEMBLES_TREES_BLOCKS_LAYOUT_H

#include "ensembles/trees/newton_step.h"

/* A gradient_pair can hold the sum over blocks of up to GROUP_ROWS rows. */
enum { MOST_BLOCK_ROWS = 1 << 16, GROUP_ROWS = 1 << 20 };

typedef struct {
    uint64_t rows;
    size_t block_count, blocks_per_shard;
    size_t block_rows; /* of the largest */
    bool is_coarse;
    size_t stride; /* of packed records, or 0 */

    size_t feature_count; /* that a tree may use */
    size_t leaf_limit;
    size_t batch_limit; /* of the leaves that are split in one step */
    size_t kept_leaves; /* later ones forget their histograms */
    size_t leaf_bytes;  /* that one leaf's histograms may take */
} block_layout;

/* For a table of `rows` rows, whose largest shard has `shard_rows`. */
block_layout block_layout_for(const problem *posed, const boosting_settings *settings,
                              uint64_t rows, size_t shard_rows, uint64_t chosen_rows);

block_layout block_layout_of(const fit_request *request);

row_range block_layout_range(const block_layout *layout, const shard_stream *stream, size_t block);

/* How many leaves of a tree that has `leaves` are split in its next step, at most. */
size_t block_layout_batch(const block_layout *layout, size_t leaves);

/* How gradients become whole numbers, and whether their sums over all rows are `wide`: a word for
 * each half of a pair. */
typedef struct {
    pair_units units;
    bool is_wide;
} sum_scale;

/* `means` has the largest over the blocks of each size, for one row. */
sum_scale block_layout_scale(const block_layout *layout, gradient_sizes means);

/* Whether no sum can overflow. It is so for the scale that the means call for. */
bool block_layout_holds(const block_layout *layout, sum_scale scale, gradient_sizes means);

#endif
