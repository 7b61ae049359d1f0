/* The root's way through the rows in the mode "coded".
 *
 * Blocks go in batches. On each level, the ranks first take a batch's blocks for the other members.
 * Then the root leads each block through the coded ones, with a round for each wide layer. */
#ifndef COVEY_PREDICT_CODED_BATCH_H
#define COVEY_PREDICT_CODED_BATCH_H

#include "src/predict/coded/layers.h"
#include "src/predict/prediction.h"

typedef struct {
    size_t blocks;     /* in a batch: at least 1, and at most FIRST_LAYER_TASK */
    size_t round_rows; /* the most in a round */
} batch_plan;

/* Delivers every block. The blocks have been cut, and the layers encoded. */
covey_status batches_run(prediction *job, coded_layers *layers, batch_plan plan,
                         covey_error *error);

#endif
