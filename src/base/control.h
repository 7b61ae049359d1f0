/* The link between a running task and the thread that watches it. */
#ifndef COVEY_BASE_CONTROL_H
#define COVEY_BASE_CONTROL_H

#include "src/base/error.h"

#include <stdatomic.h>

typedef struct {
    atomic_bool cancelled;
    atomic_uint steps; /* trees, batches or panels finished so far */
} task_control;

/* Tasks call this between steps. A NULL `control` never cancels. */
static inline covey_status control_step(task_control *control, covey_error *error)
{
    if (!control)
        return COVEY_OK;
    atomic_fetch_add_explicit(&control->steps, 1, memory_order_relaxed);
    if (atomic_load_explicit(&control->cancelled, memory_order_relaxed))
        return FAIL(error, COVEY_STOPPED, "the task was cancelled");
    return COVEY_OK;
}

#endif
