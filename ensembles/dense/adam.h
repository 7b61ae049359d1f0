/* AdamW on an MLP's flat parameters, with its schedule and a running average of the parameters. */
#ifndef COVEY_ENSEMBLES_DENSE_ADAM_H
#define COVEY_ENSEMBLES_DENSE_ADAM_H

#include "ensembles/dense/network.h"

typedef struct {
    const network_shape *shape;
    double rate, decay;
    uint64_t steps_taken, step_count;
    float *parameters;
    float *averages; /* less noisy than the parameters, so these make the model */
    float *means, *squares;
} adam;

/* All arrays start at zero and live in `memory`. The caller then fills in the parameters. */
covey_status adam_create(const network_shape *shape, double rate, double decay, uint64_t step_count,
                         arena *memory, adam *optimiser, covey_error *error);

/* The scale of the gradients doesn't matter, as long as it is the same in every step. */
void adam_update(adam *optimiser, const float *gradient);

#endif
