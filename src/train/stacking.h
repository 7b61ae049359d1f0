/* The second level of a training job. The root sends every rank the out-of-fold outputs of the
 * best members, and the stackers are then tasks like any other, over the same folds. */
#ifndef COVEY_TRAIN_STACKING_H
#define COVEY_TRAIN_STACKING_H

#include "src/train/fitting.h"

/* The state of the stage. Set the first three fields, and zero the rest. */
typedef struct {
    training_data *data;
    const speed_probe *probe; /* this rank's, which is its reply */
    bool is_root;             /* it makes its table before the stage, and needs it afterwards */
    stacked_table table;
} stacking_rank;

extern const stage_kind stacking_stage;

/* Follows fitting_run() and assemble_weigh(). If the options ask for stacking and the job allows
 * it, marks the members that feed the level, fills `table`, which is that of the root's
 * stacking_rank, and adds fitted stackers to the member list. */
covey_status stacking_run(const fitting *first, stacked_table *table, covey_error *error);

#endif
