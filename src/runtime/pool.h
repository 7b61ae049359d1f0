/* Running a stage of independent tasks, wherever its policy says.
 *
 * Every rank waits on the root, so a slow one only coordinates, as long as a faster rank answers.
 * Now and then it gets one task, to show whether it has recovered.
 */
#ifndef COVEY_RUNTIME_POOL_H
#define COVEY_RUNTIME_POOL_H

#include "src/runtime/coordinator.h"
#include "src/runtime/policy.h"

typedef struct {
    job_phase phase;
    size_t task_count;
    pool_policy policy;

    /* Tasks queued on a rank beyond those that it runs, for each thread: they hide the round trip
     * between short tasks. A slow root queues more. */
    size_t queued_ahead;

    /* Writes what a rank needs, beside the setup and the task's number. May be NULL. */
    void (*order)(void *user, size_t task, buffer *order);

    /* Says how a task compares with others in the trace. May be NULL. */
    task_label (*label)(void *user, size_t task);

    /* Gets each task's first result, and may take it. */
    covey_status (*accept)(void *user, size_t task, buffer *result, const span *timing,
                           covey_error *error);
    void *user;
} pool_plan;

/* Returns when every task has a result, or at the first failure. The ranks must have been set up.
 * When there are fewer tasks than threads, each task gets a share of its rank's spare ones. */
covey_status pool_run(coordinator *root, const pool_plan *plan, covey_error *error);

#endif
