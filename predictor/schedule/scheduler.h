/* The policy for tasks of unequal, predicted lengths on ranks of unequal speeds.
 *
 * The longest task starts first, on a rank that would not make it the last to end. Results and
 * heartbeats correct the predictions and the ranks' speeds as they arrive. A rank with nothing new
 * to start backs up a task that it would finish sooner, and the tasks of a silent rank move. The
 * job ends as long as any one rank joins and answers.
 *
 * Until a long task becomes urgent, a rank stays with the shards that it or its node holds, and
 * "longest" means among one shard's tasks.
 */
#ifndef COVEY_PREDICTOR_SCHEDULE_SCHEDULER_H
#define COVEY_PREDICTOR_SCHEDULE_SCHEDULER_H

#include "predictor/schedule/ledger.h"

typedef struct scheduler scheduler;

/* The scheduler lives in `memory`. */
covey_status scheduler_create(schedule_rules rules, arena *memory, scheduler **made,
                              covey_error *error);

/* It takes a task to start when it is handed out, so the plan must queue none ahead. */
pool_policy scheduler_policy(scheduler *self);

/* A task's corrected time on one thread of speed 1. */
double scheduler_task_seconds(const scheduler *self, size_t task);

/* The time until the last task should end, on the ranks that answer; infinite without any. */
double scheduler_seconds_left(const scheduler *self, double now);

/* Of one of the rank's threads: probed, then learned. 0 until the rank joins. */
double scheduler_rank_speed(const scheduler *self, int rank);

#endif
