/* The second level of a training job. The root sends every rank the out-of-fold outputs of the
 * best members, and the stackers are then tasks like any other, over the same folds. */
#ifndef COVEY_TRAIN_STACKING_H
#define COVEY_TRAIN_STACKING_H

#include "src/train/fitting.h"

/* Follows fitting_run() and assemble_weigh(). If the options ask for stacking and the job allows
 * it, marks the members that feed the level, fills `table`, and adds fitted stackers to the member
 * list. The setup that it sends must get the same reply as the first. */
covey_status stacking_run(const fitting *first, stacked_table *table, covey_error *error);

/* Fills the `table` of another rank from that setup. */
covey_status stacking_take_setup(training_data *data, cursor setup, stacked_table *table,
                                 covey_error *error);

bool stacking_is_wanted(const covey_options *options);

#endif
