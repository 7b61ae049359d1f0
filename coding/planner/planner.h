/* Comparing the codes and splits that could run a product. docs/matmul.md explains the model. */
#ifndef COVEY_PLANNER_PLANNER_H
#define COVEY_PLANNER_PLANNER_H

#include "coding/planner/rates.h"
#include "coding/planner/workers.h"
#include "src/base/buffer.h"

/* A cluster in ordinary health: a rank takes 1.1 times its best on average. */
#define USUAL_WORKERS ((worker_times){WORKERS_EXPONENTIAL, 1, 0.1, 0})

typedef struct {
    product_shape shape;
    covey_precision type;
    size_t ranks, threads, tolerate; /* tolerate < ranks; threads on each rank, at least 1 */
    double cores;                    /* that all those threads share; 0 for one each */
    worker_times workers;
    machine_rates rates;
    double memory_limit, machine_time_limit; /* bytes on a rank, and rank-seconds; 0 for none */
} plan_request;

/* Times are in seconds, and run from the set-up until C is flushed. */
typedef struct {
    const code_kind *kind;
    code_split split;
    size_t needed;
    expected_times as_run;     /* with partial work counted, or tiles dealt out as ranks ask */
    expected_times fixed_rate; /* if only whole shares counted, and each rank had just one */
    double encode_seconds, transfer_seconds, decode_seconds; /* of a healthy rank, on average */
    double memory;
    bool fits; /* within the limits */
} plan_candidate;

enum { SPLITS_KEPT_PER_CODE = 256 };

/* Rates every code and split, and puts the best of each code in `candidates`, which is empty: those
 * that fit first, and then by completion time. */
covey_status plan_compare(const plan_request *request, buffer *candidates, covey_error *error);

/* The one to run among those. The message of a failure gives the least limits that would do. */
covey_status plan_choose(const buffer *candidates, plan_candidate *chosen, covey_error *error);

#endif
