/* Finding the split of a histogram that lowers a second-order model of the loss the most. */
#ifndef COVEY_ENSEMBLES_TREES_GAIN_SEARCH_H
#define COVEY_ENSEMBLES_TREES_GAIN_SEARCH_H

#include "ensembles/trees/histogram.h"

/* A leaf, and the terms on which it may split. Amounts are in the units of its gradient pairs. */
typedef struct {
    gradient_pair total;
    int32_t least_hessian; /* of each child; at least 1 */
    float l2;

    float category_l2;
    float category_smoothing;
    int32_t least_level_hessian; /* lighter levels move as one; at least 1 */
    uint32_t most_levels;        /* on the side of a split that has fewer; at least 1 */

    bool random; /* try one threshold of a number, drawn from `seed`, in place of all */
    uint64_t seed;
} gain_terms;

typedef struct {
    split_choice choice; /* its gain is in the same units */
    gradient_pair left;
} gain_split;

/* Replaces `best` if the feature has a split that gains more. */
void gain_search(const gain_terms *terms, const active_feature *feature, const gradient_pair *bins,
                 gain_split *best);

#endif
