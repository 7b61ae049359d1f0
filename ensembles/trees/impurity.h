/* Finding the split of a leaf that lowers its squared error the most. For classes that is the
 * error of their indicators, which is the Gini impurity. */
#ifndef COVEY_ENSEMBLES_TREES_IMPURITY_H
#define COVEY_ENSEMBLES_TREES_IMPURITY_H

#include "ensembles/trees/grower.h"

/* The working memory of one thread. */
typedef struct impurity_finder impurity_finder;

/* The weighted means of a leaf's ideal outputs. Classes that it lacks are not listed. */
typedef struct {
    size_t count;
    const uint32_t *outputs;
    const double *means;
    bool is_pure;
} leaf_means;

/* `weights`, one for each row of the shard, is borrowed and may change between trees. Children
 * get at least `min_leaf` rows. Check memory->failed. */
impurity_finder *impurity_finder_make(const fit_request *request, const float *weights,
                                      size_t min_leaf, arena *memory);

/* Turns the finder to a leaf. The means last until it turns to the next. */
leaf_means impurity_enter(impurity_finder *finder, const growing_leaf *leaf);

enum { IMPURITY_BATCH = 32 };

/* Replaces `best` if one of `count` features, at most IMPURITY_BATCH, has a better split: of all,
 * or else one for each drawn from `random`. Returns how many of them vary in the leaf. */
size_t impurity_search(impurity_finder *finder, const uint32_t *features, size_t count,
                       random_stream *random, split_choice *best);

#endif
