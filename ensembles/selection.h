/* Greedy forward selection with replacement (Caruana et al., 2004). */
#ifndef COVEY_ENSEMBLES_SELECTION_H
#define COVEY_ENSEMBLES_SELECTION_H

#include "ensembles/metrics.h"
#include "ensembles/objectives/objective.h"

enum { KEPT_MEMBER_LIMIT = 32 };

typedef struct {
    objective goal;
    size_t rows; /* 0 when nothing was held out: the arrays are then not read */
    const float *targets;
    const float *weights; /* rows of weight 0 are passed over, whatever their outputs */

    size_t member_count;         /* at least one */
    const float *const *outputs; /* for each member, goal.width outputs for each row */

    const metric_kind *metric; /* or NULL, to go by the objective's loss */
} held_out_predictions;

/* Fills a weight for each member, judging by the rows in `sample`. */
covey_status select_members(const held_out_predictions *held_out, const uint32_t *sample,
                            size_t sample_count, double *weights, covey_error *error);

#endif
