/* Histograms, and adding one row to a block of them: the inner loop of the kernels that read by
 * row. */
#ifndef COVEY_ENSEMBLES_TREES_HISTOGRAM_ROW_H
#define COVEY_ENSEMBLES_TREES_HISTOGRAM_ROW_H

#include "ensembles/trees/gradients.h"
#include "ensembles/trees/grower.h"
#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <endian.h>
#include <string.h>

/* The spare cache line keeps the low bins of all features from competing for the same sets. */
typedef struct {
    gradient_pair bins[BIN_LIMIT + 8];
} histogram;

/* The most features that one pass over the rows takes, so that their histograms stay in cache. */
enum { HISTOGRAM_BLOCK = 32 };

/* A multiple of this many features is the fastest. */
enum { HISTOGRAM_GROUP = 4 };

enum { PREFETCH_ROWS = 32 };

/* Loads are scarce, so one fetches both cells. */
ALWAYS_INLINE void add_two(const uint8_t *cells, gradient_pair pair, histogram *restrict built)
{
    uint16_t both;
    memcpy(&both, cells, sizeof both);
    size_t two_bins = le16toh(both);
    built[0].bins[two_bins & UINT8_MAX] += pair;
    built[1].bins[two_bins >> 8] += pair;
}

/* Instructions are the limit, so a row is straight code with one test for each group. */
ALWAYS_INLINE void add_neighbours(const uint8_t *cells, size_t count, gradient_pair pair,
                                  histogram *restrict built)
{
    size_t grouped = count - count % HISTOGRAM_GROUP;
#pragma GCC unroll 8
    for (size_t group = 0; group < HISTOGRAM_BLOCK; group += HISTOGRAM_GROUP) {
        if (group == grouped)
            break;
        for (size_t f = group; f < group + HISTOGRAM_GROUP; f += 2)
            add_two(cells + f, pair, built + f);
    }
    if (count == grouped)
        return;
    if (count - grouped >= 2)
        add_two(cells + grouped, pair, built + grouped);
    if (count % 2)
        built[count - 1].bins[cells[count - 1]] += pair;
}

ALWAYS_INLINE void add_scattered(const uint8_t *cells, const uint32_t *positions, size_t count,
                                 gradient_pair pair, histogram *restrict built)
{
#pragma GCC unroll 4
    for (size_t f = 0; f < count; f++)
        built[f].bins[cells[positions[f]]] += pair;
}

static inline bool are_neighbours(const uint32_t *positions, size_t count)
{
    return positions[count - 1] - positions[0] == count - 1;
}

/* The row to prefetch while row `i` of the leaf is added. */
static inline size_t coming_row(growing_leaf leaf, size_t i)
{
    return leaf.rows[size_min(i + PREFETCH_ROWS, (size_t)leaf.count - 1)];
}

#endif
