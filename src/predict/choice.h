/* Weighing the modes for one job: what `--mode auto` and `covey plan --predict` share. */
#ifndef COVEY_PREDICT_CHOICE_H
#define COVEY_PREDICT_CHOICE_H

#include "predictor/inference/mode_forecast.h"
#include "src/base/memory_limit.h"
#include "src/predict/modes.h"

/* Set the first two parts, and zero the rest. */
typedef struct {
    const covey_model *model; /* an outline will do */
    inference_workload work;
    inference_cluster cluster;
    size_t threads;
    memory_limit limit;

    bool measured; /* the cluster's speeds come from probes, and not from assumptions */
    double reading_seconds, probing_seconds;

    mode_forecast modes[MODE_COUNT];
    mode_verdict verdict;
} mode_choice;

/* Fills in `modes` and `verdict`. Only a job that was measured gets the learned correction. */
covey_status choice_weigh(mode_choice *choice, covey_error *error);

/* From the job's start until its output is written. */
static inline double choice_seconds(const mode_choice *choice, mode_kind mode)
{
    return choice->reading_seconds + choice->probing_seconds + choice->modes[mode].seconds;
}

/* The object that docs/predicting.md describes, or NULL without memory. */
json_t *choice_describe(const mode_choice *choice);

/* {MODE: seconds} for each mode that applies, or NULL without memory. */
json_t *choice_describe_seconds(const mode_choice *choice);

#endif
