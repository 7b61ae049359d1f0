/* The link between a running task and the thread that watches it. */
#ifndef COVEY_BASE_CONTROL_H
#define COVEY_BASE_CONTROL_H

#include "src/base/clock.h"
#include "src/base/error.h"
#include "src/base/locality.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    atomic_bool cancelled;
    atomic_uint steps; /* trees, batches or panels finished so far */

    /* The task's own thread alone uses these. */
    double deadline; /* on clock_now(); 0 for none */
    bool cut_short;
    shard_hint hint;       /* came with the order */
    shard_traffic traffic; /* goes into the task's span */
} task_control;

/* A fit that could go on asks this, and if it is true ends with the model that it has so far. */
static inline bool control_cuts_short(task_control *control)
{
    if (control && control->deadline > 0 && clock_now() > control->deadline)
        control->cut_short = true;
    return control && control->cut_short;
}

/* A NULL `control` never cancels. */
static inline covey_status control_check(const task_control *control, covey_error *error)
{
    if (control && atomic_load_explicit(&control->cancelled, memory_order_relaxed))
        return FAIL(error, COVEY_STOPPED, "the task was cancelled");
    return COVEY_OK;
}

/* Tasks call this between steps. */
static inline covey_status control_step(task_control *control, covey_error *error)
{
    if (control)
        atomic_fetch_add_explicit(&control->steps, 1, memory_order_relaxed);
    return control_check(control, error);
}

/* Lets a long loop on the main thread ask whether its job was told to stop. A zeroed one says no.
 */
typedef struct {
    covey_status (*ask)(void *user, covey_error *error);
    void *user;
} stop_source;

static inline covey_status stop_check(const stop_source *source, covey_error *error)
{
    return source->ask ? source->ask(source->user, error) : COVEY_OK;
}

#endif
