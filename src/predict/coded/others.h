/* What the members that are not coded make of a block of rows. */
#ifndef COVEY_PREDICT_CODED_OTHERS_H
#define COVEY_PREDICT_CODED_OTHERS_H

#include "src/predict/coded/layers.h"
#include "src/predict/prediction.h"

/* The levels before the last, and then the last. In each, these members go before the coded ones.
 */
typedef enum { STEP_FEEDING, STEP_LAST } block_step;

/* What is known of a block so far. Its bytes hold the sums of all rows, and then what is fed. */
typedef struct {
    int64_t *sums;
    double *fed; /* to the last level */
} partial_block;

size_t partial_row_bytes(const covey_model *model);

/* Borrows from `bytes`, which has partial_row_bytes() for each row. */
partial_block partial_over(const covey_model *model, const buffer *bytes, size_t rows);

/* Makes `bytes`, which is empty, the partial block of no members. */
covey_status partial_begin(const covey_model *model, size_t rows, buffer *bytes,
                           covey_error *error);

bool others_exist(const coded_layers *layers, block_step step);

/* Appends to the order of a block what it takes to continue `partial`, which may be empty. */
void others_order(block_step step, const buffer *partial, buffer *order);

/* Gives the continued partial block. Safe from several threads. */
covey_status others_run(const prediction *job, const coded_layers *layers, const task_call *call,
                        covey_error *error);

#endif
