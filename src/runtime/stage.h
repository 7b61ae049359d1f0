/* The stages of a job. The root's coordinator sets every rank up for one stage at a time, and each
 * rank's worker, the root's too, then runs that stage's tasks. */
#ifndef COVEY_RUNTIME_STAGE_H
#define COVEY_RUNTIME_STAGE_H

#include "src/runtime/depot.h"

typedef struct {
    size_t task;
    cursor order;   /* what the root sent with the task, aligned to 8 */
    buffer *result; /* empty; goes back to the root */
    size_t threads; /* that the task may use */
    task_control *control;
    depot *depot;

    /* See exchange.h. The `order` of a task that awaited a sum is the total. */
    buffer *posts;
    cursor parcels;
} task_call;

/* A function may be NULL if it has nothing to do, as run() in a stage without tasks. */
typedef struct {
    const char *name;

    /* Takes in what the tasks to come have in common. It runs on the main thread, while no task
     * does, and may put something for the root in `reply`. */
    covey_status (*set_up)(void *state, cursor setup, buffer *reply, covey_error *error);

    /* Runs on compute threads, several at once, with BLAS single-threaded. */
    covey_status (*run)(void *state, const task_call *call, covey_error *error);

    /* Follows each set_up(), even one that failed, before the next stage's or when the job ends. */
    void (*release)(void *state);
} stage_kind;

/* A row of a job's table of stages, which ends with a zeroed row. All ranks have the same kinds in
 * the same order, since a set-up names its stage by the number of its row. */
typedef struct {
    const stage_kind *kind;
    void *state;
} job_stage;

#endif
