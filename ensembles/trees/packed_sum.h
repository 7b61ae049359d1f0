/* Histograms of tall, narrow tables, from a copy that has all of a row in one cache line.
 *
 * The rows of a leaf are scattered, so summing them waits on memory. In the shard a row costs a
 * line or two of bins, and another for its gradient pair. Coarse pairs are also summed in bins of
 * half the size, which fit the first-level cache. */
#ifndef COVEY_ENSEMBLES_TREES_PACKED_SUM_H
#define COVEY_ENSEMBLES_TREES_PACKED_SUM_H

#include "ensembles/trees/histogram.h"

/* The bytes of a row's record, or 0 if a fit of this shape gains nothing from packing. */
size_t packed_stride(size_t chosen_rows, size_t feature_count);

/* Fills a record for each of the rows. */
void packed_copy(const frame *rows, size_t stride, uint8_t *records, thread_pool *pool);

/* The part of a leaf that lies in one array of records. Summing a root, of depth 0, stores its
 * pairs in the records, where its descendants then read them. */
typedef struct {
    uint8_t *records;
    const gradient_pair *pairs;
    growing_leaf leaf;
} packed_stretch;

/* For records whose root was not summed. */
void packed_store_pairs(const gradient_pair *pairs, size_t rows, size_t stride, uint8_t *records);

/* Fills a histogram for each of any number of features, from all the stretches. */
void packed_sum_stretches(const packed_stretch *stretches, size_t stretch_count, size_t stride,
                          const active_feature *features, size_t count, histogram *built);

/* The records of a shard, and the threads that share each sum. */
typedef struct packed_summer packed_summer;

/* Copies the shard's bins, and borrows `pool`. Check memory->failed. */
packed_summer *packed_summer_make(const frame *shard, size_t stride, thread_pool *pool,
                                  arena *memory);

void packed_sum(packed_summer *summer, const gradient_pair *pairs, const growing_leaf *leaf,
                const active_feature *features, size_t count, histogram *built);

#endif
