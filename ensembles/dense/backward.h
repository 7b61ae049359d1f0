/* The gradient of an MLP's loss on a batch, and what it says about the features. */
#ifndef COVEY_ENSEMBLES_DENSE_BACKWARD_H
#define COVEY_ENSEMBLES_DENSE_BACKWARD_H

#include "ensembles/dense/forward.h"

/* Writes the gradient, laid out like the parameters, of the weighted sum over the batch of the
 * objective's loss. So the gradients of a batch's parts add up to its own.
 * `pass` must have room for the batch, which may be empty. */
void network_gradient(const network *model, const network_batch *batch, network_pass *pass,
                      float *gradient);

/* Adds to each feature's importance how much the scores of the batch's rows would change, to first
 * order and whatever the sign, if the feature's inputs moved to their means. Works in `memory`. */
covey_status network_add_importance(const network *model, const network_batch *batch, arena *memory,
                                    double *importance, covey_error *error);

#endif
