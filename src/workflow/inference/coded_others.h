/* What the members that are not coded make of a block of rows. */
#ifndef COVEY_WORKFLOW_INFERENCE_CODED_OTHERS_H
#define COVEY_WORKFLOW_INFERENCE_CODED_OTHERS_H

#include "src/workflow/inference/coded_layers.h"
#include "src/workflow/inference/prediction.h"

/* As a task's result holds it: the sums of all rows, and then all that they feed. */
typedef struct {
    int64_t *sums;
    double *fed; /* to the level of the coded members */
} partial_block;

size_t partial_row_bytes(const covey_model *model);

/* Borrows from `bytes`, which has partial_row_bytes() for each row. */
partial_block partial_over(const covey_model *model, const buffer *bytes, size_t rows);

/* Makes `bytes`, which is empty, the partial block of no members. */
covey_status partial_begin(const covey_model *model, size_t rows, buffer *bytes,
                           covey_error *error);

/* False if the coded members are all that the predictions need. */
bool others_exist(const coded_layers *layers);

/* The task whose order is a block. Safe from several threads. */
covey_status others_run(const prediction *job, const coded_layers *layers, const task_call *call,
                        covey_error *error);

#endif
