/* Drives a policy as the pool does, in simulated time, with tasks whose true times are known.
 * Messages take no time, and a cancelled copy frees its slot at once. */
#ifndef COVEY_PREDICTOR_SCHEDULE_SIMULATOR_H
#define COVEY_PREDICTOR_SCHEDULE_SIMULATOR_H

#include "src/runtime/policy.h"

typedef struct {
    double seconds; /* at speed 1 */
    double steps;   /* evenly spread over that time */
} simulated_task;

typedef struct {
    double speed; /* of each slot */
    size_t slots;
    double joins;          /* infinite for never */
    double freezes, thaws; /* it stands still between these; equal for never */
    const char *node;      /* NULL for one of its own */
} simulated_rank;

/* A rank that is there from the start, and never freezes. */
static inline simulated_rank steady_rank(double speed, size_t slots)
{
    return (simulated_rank){.speed = speed, .slots = slots};
}

typedef struct {
    const simulated_task *tasks;
    size_t task_count;
    const simulated_rank *ranks;
    size_t rank_count;
} simulated_job;

typedef struct {
    double makespan; /* infinite if the policy never gets every task finished */
    size_t backups;  /* starts beyond each task's first */
} simulated_outcome;

/* Ranks join with an empty reply. */
covey_status simulate(const simulated_job *job, pool_policy policy, simulated_outcome *outcome,
                      covey_error *error);

#endif
