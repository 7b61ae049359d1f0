/* Planning a training job from the user's table and options. */
#ifndef COVEY_PLAN_TRAINING_H
#define COVEY_PLAN_TRAINING_H

#include "src/base/json.h"
#include "src/job/options.h"

/* What `covey plan DATA` prints. It prepares the table in a scratch file, and trains nothing. */
covey_status plan_training_describe(const covey_table *table, const covey_options *options,
                                    json_t **plan, covey_error *error);

#endif
