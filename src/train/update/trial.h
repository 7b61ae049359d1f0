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

#endif
