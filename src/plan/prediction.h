/* Planning a prediction job from the user's options. */
#ifndef COVEY_PLAN_PREDICTION_H
#define COVEY_PLAN_PREDICTION_H

#include "src/job/options.h"

#include <jansson.h>

/* What `covey plan --predict` prints. `*plan` is NULL if memory ran out. */
covey_status plan_prediction_describe(const covey_table *table, const covey_options *options,
                                      json_t **plan, covey_error *error);

#endif
