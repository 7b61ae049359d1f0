/* The first and second derivatives of the loss at each row, as whole numbers. */
#ifndef COVEY_ENSEMBLES_TREES_GRADIENTS_H
#define COVEY_ENSEMBLES_TREES_GRADIENTS_H

#include "ensembles/objectives/objective.h"
#include "src/base/arena.h"
#include "src/base/thread_pool.h"

/* A signed gradient in the upper 32 bits and a hessian in the lower, so that one addition sums
 * both. The units are such that no sum over rows overflows. Sums are exact: they don't depend on
 * their order, and a part can be taken from a whole. */
typedef uint64_t gradient_pair;

static inline gradient_pair pair_of(int32_t gradient, int32_t hessian)
{
    return (uint64_t)(uint32_t)gradient << 32 | (uint32_t)hessian;
}

static inline int32_t pair_gradient(gradient_pair pair)
{
    return (int32_t)(pair >> 32);
}

static inline int32_t pair_hessian(gradient_pair pair)
{
    return (int32_t)pair;
}

/* Each row adds at least 1 to a sum of hessians, which leaves room for this many. */
enum { GRADIENT_ROW_LIMIT = 1 << 30 };

/* The rows of a shard, and what the model so far makes of them. */
typedef struct {
    objective goal;
    size_t rows;
    const float *outputs, *targets;
    const float *weights; /* 0 for rows that take no part */
} gradient_source;

/* What 1 stands for in each half of a pair. Both are powers of two. */
typedef struct {
    double gradient, hessian;
} pair_units;

typedef struct {
    gradient_pair *pairs; /* one for each row, with a hessian of at least 1 */
    pair_units units;
    pair_units *last_units; /* of each output */
    struct block_sizes *block_sizes;
} gradients;

gradients gradients_make(size_t rows, size_t outputs, arena *memory);

/* Differentiates by the score of one output. */
void gradients_update(gradients *updated, const gradient_source *source, size_t output,
                      thread_pool *pool);

#endif
