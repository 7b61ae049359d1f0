/* The link between a running task and the thread that watches it. */
#ifndef COVEY_BASE_CONTROL_H
#define COVEY_BASE_CONTROL_H

#include "src/base/clock.h"
#include "src/base/error.h"
#include "src/base/locality.h"

#include <stdatomic.h>
#include <stdbool.h>

typedef enum { CONTROL_STEPPED, CONTROL_WORKED, CONTROL_SET_ASIDE, CONTROL_RESUMED } control_event;

/* Hears of the events on the task's own `thread`, and not of those on its helpers. */
typedef struct {
    void (*notice)(void *user, control_event event);
    void *user;
    pthread_t thread;
} control_watcher;

typedef struct {
    atomic_bool cancelled;
    atomic_uint steps;          /* trees, batches or panels finished so far */
    atomic_uint_least64_t work; /* such as rows or multiplications, likewise */
    atomic_uint foreseen_steps; /* in all, by the task's own reckoning; 0 if it has none */
    control_watcher watcher;

    /* The task's own thread alone uses these. */
    double deadline; /* on clock_now(); 0 for none */
    bool cut_short;
    shard_hint hint;       /* came with the order */
    shard_traffic traffic; /* goes into the task's span */
    size_t threads;        /* that it may use, if fewer than it was given; or 0 */
} task_control;

static inline void control_tell(const task_control *control, control_event event)
{
    if (control && control->watcher.notice &&
        pthread_equal(control->watcher.thread, pthread_self()))
        control->watcher.notice(control->watcher.user, event);
}

/* For work that has just been finished, in a unit that takes every rank equally long. */
static inline void control_count_work(task_control *control, uint64_t amount)
{
    if (control)
        atomic_fetch_add_explicit(&control->work, amount, memory_order_relaxed);
    control_tell(control, CONTROL_WORKED);
}

/* What a task does between these two says nothing about its rank's speed, since other tasks do more
 * or less of it. Neither does anything when repeated, and a task may end without resuming. */
static inline void control_set_aside(const task_control *control)
{
    control_tell(control, CONTROL_SET_ASIDE);
}

static inline void control_resume(const task_control *control)
{
    control_tell(control, CONTROL_RESUMED);
}

static inline void control_foresee(task_control *control, double steps)
{
    if (control)
        atomic_store_explicit(&control->foreseen_steps, (unsigned)steps, memory_order_relaxed);
}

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
    control_tell(control, CONTROL_STEPPED);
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
