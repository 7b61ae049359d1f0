/* The gradient of an MLP on a batch, as a coded sum. The ranks get the parameters and the numbers
 * of the rows, and never the rows themselves. */
#ifndef COVEY_TRAIN_DISTRIBUTED_CODED_GRADIENT_H
#define COVEY_TRAIN_DISTRIBUTED_CODED_GRADIENT_H

#include "coding/sum/coded_sum.h"
#include "ensembles/dense/forward.h"

static inline sum_shape gradient_shape(const network_shape *shape, size_t tolerance)
{
    return (sum_shape){tolerance, shape->parameter_count, COVEY_FLOAT32};
}

/* For a piece_summer. `source` holds the same rows on every rank. */
covey_status gradient_sum_piece(const network_shape *shape, const labelled_frame *source,
                                const sum_piece *piece, float *gradient, covey_error *error);

/* On the root. Writes what network_gradient() would, to rounding. */
covey_status coded_gradient_compute(coded_sum *sums, const network *model,
                                    const network_batch *batch, float *gradient,
                                    covey_error *error);

#endif
