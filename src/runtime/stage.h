/* What every rank can do for a job. The root leads it through a coordinator, and each rank, the
 * root too, is a worker that calls these handlers. */
#ifndef COVEY_RUNTIME_STAGE_H
#define COVEY_RUNTIME_STAGE_H

#include "src/base/buffer.h"
#include "src/base/control.h"

typedef struct {
    size_t task;
    cursor order;   /* what the root sent with the task, aligned to 8 */
    buffer *result; /* empty; goes back to the root */
    size_t threads; /* that the task may use */
    task_control *control;
} task_call;

typedef struct {
    /* Takes in what the tasks to come have in common. It runs on the main thread, while no task
     * does, and may put something for the root in `reply`. */
    covey_status (*set_up)(void *state, cursor setup, buffer *reply, covey_error *error);

    /* Runs on compute threads, several at once, with BLAS single-threaded. */
    covey_status (*run)(void *state, const task_call *call, covey_error *error);

    void *state;
} job_handlers;

#endif
