/* The stage before the fits, in which the ranks screen and make the generated features. */
#ifndef COVEY_TRAIN_FEATURE_STAGE_H
#define COVEY_TRAIN_FEATURE_STAGE_H

#include "src/job/job.h"
#include "src/train/training_input.h"

/* The stage's state on every rank. Set the first two fields, and zero the rest. */
typedef struct {
    const covey_context *context;
    training_data *data;
    file values;
} feature_rank;

extern const stage_kind feature_stage;

/* What the tasks took together, and the longest of each of their two waves. */
typedef struct {
    double total_seconds, critical_seconds;
} feature_effort;

/* On the root: opens data->generated with what these members call for. Without a `job`, this thread
 * runs the tasks. */
covey_status features_generate(job_lead *job, training_input *input, training_data *data,
                               const preset *members, feature_effort *effort, covey_error *error);

#endif
