/* Sums of gradient pairs by bin: the kernel that boosting spends most of its time in. */
#ifndef COVEY_ENSEMBLES_TREES_HISTOGRAM_H
#define COVEY_ENSEMBLES_TREES_HISTOGRAM_H

#include "ensembles/trees/histogram_row.h"

/* A feature that the tree being grown may use. */
typedef struct {
    uint32_t feature, position;
    uint32_t bin_count;
    bool is_category;
    int direction; /* as in its column */
} active_feature;

void histograms_clear(const active_feature *features, size_t count, histogram *built);

/* Adds the leaf's rows to a histogram for each of up to HISTOGRAM_BLOCK features, whose positions
 * ascend. */
void histograms_add(const frame *shard, const gradient_pair *pairs, const growing_leaf *leaf,
                    const active_feature *features, size_t count, histogram *built);

gradient_pair histogram_total(const active_feature *feature, const histogram *sums);

void histograms_subtract(const active_feature *features, size_t count, const histogram *part,
                         histogram *whole);

#endif
