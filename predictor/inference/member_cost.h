/* What a member costs to run, from what a model file says before the member is loaded. */
#ifndef COVEY_PREDICTOR_INFERENCE_MEMBER_COST_H
#define COVEY_PREDICTOR_INFERENCE_MEMBER_COST_H

#include "ensembles/learner.h"

typedef struct {
    const char *spec;
    const problem *posed; /* of its level */
    size_t fold_count;
    size_t stored_bytes; /* of all folds */
} member_shape;

/* Seconds for one row through all folds, on one core of the machine of the shipped records. */
typedef struct {
    double sweeps;   /* through small trees */
    double descents; /* through large ones, which wait for memory */
    double products; /* of dense layers */
    double rest;     /* encoding, activations, links and sums */

    double loaded_bytes;
} member_cost;

/* The same on every machine, so ranks that divide members by it agree. A spec that this Covey can't
 * read is judged by its bytes. */
member_cost member_cost_of(const member_shape *member);

/* Above zero. */
static inline double member_row_seconds(const member_cost *cost)
{
    return cost->sweeps + cost->descents + cost->products + cost->rest;
}

#endif
