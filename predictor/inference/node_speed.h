/* How fast a rank predicts: what its cores can do, and how much of them it gets. */
#ifndef COVEY_PREDICTOR_INFERENCE_NODE_SPEED_H
#define COVEY_PREDICTOR_INFERENCE_NODE_SPEED_H

#include "src/base/error.h"

/* Plain data, fit to send to another rank. */
typedef struct {
    /* For a second of a core, at each kind of work in member_cost. 1 is the machine of the shipped
     * records. */
    double sweeps, descents, products;

    /* The cores' worth of time that its threads get together, under quotas and beside other
     * processes. 0 for a rank that doesn't answer. */
    double cores;
    double threads;
} node_speed;

/* What is assumed of a rank that was not measured. */
static inline node_speed node_speed_nominal(size_t threads)
{
    return (node_speed){1, 1, 1, (double)threads, (double)threads};
}

/* A rank that is stopped now and then runs on until it next resumes, so that whole periods of its
 * quota are seen, but only until this many times the seconds asked for. */
#define NODE_SPEED_OVERRUN 2.0

/* Runs the kernels of prediction on `threads` threads at once, for about `seconds`. */
covey_status node_speed_measure(size_t threads, double seconds, node_speed *speed,
                                covey_error *error);

#endif
