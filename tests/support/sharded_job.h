/* A simulated job whose ranks keep their shards in real caches. Loads take no simulated time. */
#ifndef COVEY_TESTS_SUPPORT_SHARDED_JOB_H
#define COVEY_TESTS_SUPPORT_SHARDED_JOB_H

#include "predictor/schedule/scheduler.h"
#include "predictor/schedule/simulator.h"

typedef struct {
    simulated_job truth; /* ranks have one slot each */
    const task_estimate *estimates;
    size_t shard_count, capacity; /* every shard is one byte */
    bool fifo;
} sharded_job;

typedef struct {
    simulated_outcome schedule;
    shard_traffic traffic; /* of all ranks */
    size_t node_visits;    /* pairs of a shard and a node that ran one of its tasks */
} sharded_outcome;

/* Ranks of one node are consecutive, and share the pointer to its name. */
covey_status sharded_job_run(const sharded_job *job, sharded_outcome *outcome, covey_error *error);

/* No schedule is shorter, even if all ranks are there throughout. */
double makespan_lower_bound(const simulated_job *job);

#endif
