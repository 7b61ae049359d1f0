/* What both ways of growing a boosted tree take from its settings. */
#ifndef COVEY_ENSEMBLES_TREES_NEWTON_STEP_H
#define COVEY_ENSEMBLES_TREES_NEWTON_STEP_H

#include "ensembles/trees/gain_search.h"

/* docs/learners.md explains each. */
typedef struct {
    uint32_t trees, leaves, patience, depth, min_leaf, random, min_level, max_levels;
    double rate, l2, rows, columns, category_l2, category_smoothing;
} boosting_settings;

static inline size_t newton_feature_count(const boosting_settings *settings, size_t feature_count)
{
    return size_min(share_of(settings->columns, feature_count), feature_count);
}

/* Draws that many features for a tree, in the order of their cells. Feature f is cell position[f].
 */
void newton_draw_features(const schema *all, const uint32_t *position, uint64_t seed, size_t count,
                          active_feature *drawn);

/* For a leaf of `rows` rows. */
gain_terms newton_terms(const boosting_settings *settings, gradient_pair total, uint64_t rows,
                        pair_units units, uint64_t seed);

/* What 1 stands for in the gain of a split. */
static inline double newton_gain_unit(pair_units units)
{
    return units.gradient * units.gradient / units.hessian;
}

/* From a leaf's sums, which are in `units`. */
float newton_leaf_value(const fit_request *request, int64_t gradient, int64_t hessian,
                        pair_units units);

#endif
