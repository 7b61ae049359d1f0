/* What --update does once the members are fitted: it weighs them against the earlier ones. */
#ifndef COVEY_TRAIN_UPDATE_BLEND_H
#define COVEY_TRAIN_UPDATE_BLEND_H

#include "src/train/update/trial.h"

/* Start from zero, and release trial.memory at the end. */
typedef struct {
    update_trial trial;
    covey_model was; /* the earlier model before it was flattened; it borrows from that */
    double added_shares[1 + QUANTILE_LIMIT];
    double temperature, offsets[QUANTILE_LIMIT];
    const double *factors;     /* the earlier model's or the trial's; may be NULL */
    double loss, earlier_loss; /* on the trial's rows; NaN without any */
} update_blend;

/* While the list has its held-out outputs. It flattens the earlier model. */
covey_status blend_try(model_update *update, const training_data *data, const member_list *list,
                       update_blend *blend, covey_error *error);

/* Replaces `*model`, which has the list's members and the table's lineage, with the updated one. */
covey_status blend_join(const model_update *update, update_blend *blend, const training_data *data,
                        covey_model **model, covey_error *error);

/* {"update": {...}} for the job's summary, or NULL without memory. */
json_t *blend_describe(const model_update *update, const update_blend *blend,
                       const training_data *data, const covey_model *model);

#endif
