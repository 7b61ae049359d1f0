/* A tree as it grows: which rows are in which leaf, and the splits made so far. */
#ifndef COVEY_ENSEMBLES_TREES_GROWER_H
#define COVEY_ENSEMBLES_TREES_GROWER_H

#include "ensembles/trees/tree.h"
#include "src/base/random.h"
#include "src/base/thread_pool.h"

typedef struct {
    uint32_t *rows; /* ascending */
    uint32_t count, depth;
} growing_leaf;

typedef struct {
    const frame *shard;
    uint32_t *rows, *spare_rows;
    growing_leaf *leaves;
    uint32_t leaf_count;
    tree_split *splits;
    float *gains; /* of each split */
    bin_set *sets;
    uint32_t set_count;
} grower;

/* A finished tree on its way from the thread that grew it to the model. */
typedef struct {
    buffer bytes;
    buffer gains; /* a float for each split */
} grown_tree;

/* With no `rows`, it can only note splits. */
grower grower_make(const fit_request *request, size_t rows, size_t leaf_limit, arena *memory);

/* Starts a tree whose one leaf holds the first `count` of growing->rows, which the caller set. */
void grower_begin(grower *growing, size_t count);

/* Moves the rows that go right to a new leaf, and returns its number. */
uint32_t grower_split(grower *growing, uint32_t leaf, const split_choice *choice,
                      thread_pool *pool);

/* The two halves of that. */
uint32_t grower_note_split(grower *growing, uint32_t leaf, const split_choice *choice);
void leaves_split(growing_leaf *leaves, uint32_t leaf, uint32_t added, const split_choice *choice,
                  const frame *shard, uint32_t *spare, thread_pool *pool);

/* Replaces `grown` with the splits made, and the outputs and values that are set in `valued`. */
void grower_finish(const grower *growing, tree valued, grown_tree *grown);

/* Adds each leaf's value to the scores of its rows, which are `width` apart. */
void leaves_add_values(const growing_leaf *leaves, const float *values, size_t leaf_count,
                       size_t width, float *scores);

/* Appends the tree to `trees`, and its gains to the importance of their features. The view that
 * it gives lives as long as `grown` and `memory`. */
covey_status grown_tree_collect(const grown_tree *grown, const problem *posed, buffer *trees,
                                double *importance, arena *memory, tree *view, covey_error *error);

/* Frees what `count` trees hold. `grown` may be NULL. */
void grown_trees_release(grown_tree *grown, size_t count);

/* Keeps each chosen row with probability `share`, and at least one. Returns how many. */
size_t sample_rows(const fit_request *request, double share, random_stream *stream, uint32_t *rows);

/* `share` of `total` to the nearest whole number, and at least 1. */
static inline size_t share_of(double share, size_t total)
{
    size_t rounded = (size_t)(share * (double)total + 0.5);
    return rounded > 0 ? rounded : 1;
}

#endif
