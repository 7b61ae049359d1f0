/* Weighing trained members by their predictions of rows that they never saw. */
#ifndef COVEY_ENSEMBLES_COMBINER_H
#define COVEY_ENSEMBLES_COMBINER_H

#include "ensembles/selection.h"

/* Losses are those of objective_loss() or metric_loss(), and NaN when nothing was held out. */
typedef struct {
    const double *weights; /* for each member; they sum to 1, and 0 means that it is dropped */
    const double *losses;  /* for each member alone */
    double temperature;    /* 1 leaves probabilities as they are */
    double loss;           /* of the weighted and calibrated ensemble */
    const double *factors; /* of the classes, for metrics_decide(); or NULL */
} combination;

/* Greedy forward selection with replacement, which keeps at most KEPT_MEMBER_LIMIT members, and
 * then calibration. With no usable rows, all members weigh the same. The arrays live in `memory`.
 */
covey_status combine_members(const held_out_predictions *held_out, arena *memory,
                             combination *combined, covey_error *error);

/* What to add to the ensemble so that this share of the held-out weight has its target below. */
covey_status combination_offset(const held_out_predictions *held_out, const combination *combined,
                                double share, double *offset, covey_error *error);

#endif
