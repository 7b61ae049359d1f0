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

/* Rounding adds up to 1 for each row to a sum, which leaves room for this many. */
enum { GRADIENT_ROW_LIMIT = 1 << 30 };

/* A fit on this many rows has coarse pairs: a typical row's is a few units, so that narrower and
 * faster sums can hold it. They are rounded at random, which averages out over so many rows. */
enum { LEAST_COARSE_ROWS = 1 << 18 };

/* Some rows, and what the model so far makes of them. */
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

static inline bool units_are_equal(pair_units a, pair_units b)
{
    return a.gradient == b.gradient && a.hessian == b.hessian;
}

typedef struct {
    pair_units units;
    bool is_coarse;
    uint64_t seed; /* of coarse rounding */
} pair_rounding;

/* Sums over rows: of the derivatives' magnitudes, and for coarse pairs of their square roots. */
typedef struct {
    double gradient, hessian;
    double gradient_roots, hessian_roots;
} gradient_sizes;

/* Differentiates by the score of one output, and writes a pair for each row. They are sound only if
 * the units were those that the sizes call for. */
gradient_sizes gradients_round(const gradient_source *source, size_t output, pair_rounding rounding,
                               gradient_pair *pairs);

/* The units for sums over any of `rows` rows that have these sizes: fine ones if the sums of
 * roots are 0. */
pair_units gradients_units(gradient_sizes sizes, size_t rows);

/* The pairs of a fit that has all its rows at hand. */
typedef struct {
    gradient_pair *pairs;
    pair_units units;
    pair_units *last_units; /* of each output */
    size_t chosen_rows;
    gradient_sizes *tile_sizes;
} gradients;

gradients gradients_make(size_t rows, size_t chosen_rows, size_t outputs, arena *memory);

void gradients_update(gradients *updated, const gradient_source *source, size_t output,
                      uint64_t seed, thread_pool *pool);

#endif
