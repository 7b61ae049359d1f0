/* Meta-features: what the time model knows of a table beside its size. */
#ifndef COVEY_PREDICTOR_MODEL_TRAITS_H
#define COVEY_PREDICTOR_MODEL_TRAITS_H

#include "ensembles/learner.h"

/* docs/formats.md defines each. Any change but a new last one needs a new HISTORY_FORMAT. */
typedef enum {
    TRAIT_FEATURES,
    TRAIT_CLASSES, /* 0 for regression */
    TRAIT_CATEGORY_SHARE,
    TRAIT_MEAN_LEVELS,
    TRAIT_MISSING_SHARE,
    TRAIT_MEAN_BINS,
    TRAIT_BIN_ENTROPY,
    TRAIT_TOP_BIN_SHARE,
    TRAIT_LABEL_ENTROPY,
    TRAIT_STUMP_GAIN,
    TRAIT_USEFUL_SHARE,
    TRAIT_LANDMARK_ERROR,
    TRAIT_LANDMARK_PROGRESS,
    TRAIT_LANDMARK_LEAVES,
    TRAIT_LANDMARK_DEPTH,
    TRAIT_CORRELATION,
    TRAIT_PILOT_ROUNDS, /* from pilot_rounds(); 0 if it was not run */
    TRAIT_COUNT
} trait;

/* Plain data. */
typedef struct {
    float values[TRAIT_COUNT];
} table_traits;

/* Looks at a bounded sample of the shard's cells, so it takes some tens of milliseconds at most.
 * Rows of weight 0 are passed over, and there is no pilot. The same shard always gives the same
 * traits. */
covey_status traits_measure(const problem *posed, const labelled_frame *shard, table_traits *traits,
                            covey_error *error);

#endif
