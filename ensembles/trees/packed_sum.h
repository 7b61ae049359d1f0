/* Histograms of a tall, narrow shard, from a copy that has all of a row in one cache line.
 *
 * The rows of a leaf are scattered, so summing them waits on memory. In the shard a row costs a
 * line or two of bins, and another for its gradient pair. */
#ifndef COVEY_ENSEMBLES_TREES_PACKED_SUM_H
#define COVEY_ENSEMBLES_TREES_PACKED_SUM_H

#include "ensembles/trees/histogram.h"

typedef struct packed_summer packed_summer;

/* Fewer rows stay in cache anyway, and their pairs are in finer units that seldom fit a record. */
enum { LEAST_PACKED_ROWS = 1 << 18 };

/* The bytes of a row's record, or 0 if a fit of this shape gains nothing from packing. */
size_t packed_stride(size_t chosen_rows, size_t feature_count);

/* Copies the shard's bins, and borrows `pool`. Check memory->failed. */
packed_summer *packed_summer_make(const frame *shard, size_t stride, thread_pool *pool,
                                  arena *memory);

/* As histograms_build(), for any number of features. Summing a root, of depth 0, stores its pairs
 * in the records, where its descendants then read them. */
void packed_sum(packed_summer *summer, const gradient_pair *pairs, const growing_leaf *leaf,
                const active_feature *features, size_t count, histogram *built);

#endif
