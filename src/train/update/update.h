/* What --update changes in a training job, before the members are fitted.
 *
 * The table is read in the earlier model's terms, with its bins, its target's scale and its levels,
 * to which new levels and classes are appended. So earlier and added members can share one model.
 */
#ifndef COVEY_TRAIN_UPDATE_UPDATE_H
#define COVEY_TRAIN_UPDATE_UPDATE_H

#include "ensembles/design_make.h"
#include "ensembles/model.h"
#include "src/job/options.h"
#include "src/train/training_data.h"

typedef enum {
    UPDATE_GROWN, /* the table has the earlier rows at one end */
    UPDATE_ALONE, /* it has new rows alone */
    UPDATE_ANEW   /* it has earlier rows that can't be told from the new, so no member is reused */
} update_kind;

/* The root's. A zeroed one is of a job that updates nothing. */
typedef struct {
    covey_model *earlier;
    covey_options options; /* the user's, completed from that model; it borrows from both */
    arena memory;

    /* From update_plan(). */
    update_kind kind;
    row_sketch sketch;    /* of the whole table */
    double present_share; /* of the earlier classes, in the table */
} model_update;

covey_status update_begin(model_update *self, const covey_options *asked, covey_error *error);

covey_status update_prepare_table(model_update *self, const covey_table *table,
                                  read_options reading, size_t shard_limit, const file *target,
                                  covey_error *error);

void update_amend_request(const model_update *self, design_request *request);

/* Once the design is made: finds the new rows, and sets the members to train in `options`. */
covey_status update_plan(model_update *self, training_data *data, covey_error *error);

/* NULL if its members were named. A model without a lineage is taken to have the default. */
const char *update_earlier_preset(const model_update *self);

/* True when each member is fitted once, and not once for each fold. */
bool update_shares_hold_out(const model_update *self, const training_data *data);

void update_release(model_update *self);

#endif
