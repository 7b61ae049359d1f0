/* What the earlier model and the added members make of rows that neither has learned from. */
#ifndef COVEY_TRAIN_UPDATE_TRIAL_H
#define COVEY_TRAIN_UPDATE_TRIAL_H

#include "src/train/member_list.h"
#include "src/train/update/update.h"

/* Outputs are laid out as the added members' are. A zeroed trial has no rows. */
typedef struct {
    arena memory;
    size_t rows;
    float *targets, *weights;
    float *earlier[1 + QUANTILE_LIMIT], *added[1 + QUANTILE_LIMIT];
} update_trial;

/* `earlier` is flattened, and the members of `list` are weighed. Release trial->memory in any case.
 */
covey_status trial_run(const model_update *update, const training_data *data,
                       const member_list *list, update_trial *trial, covey_error *error);

/* How many times as far apart the two models are on rows like the earlier ones as on the trial's,
 * in mean squares. It is large where the added one has to guess, since the new rows cover only a
 * corner of the earlier ones. The models have the same classes. It is 1 where it can't be told. */
covey_status trial_extrapolation(update_trial *trial, const covey_model *earlier,
                                 const covey_model *added, double *ratio, covey_error *error);

#endif
