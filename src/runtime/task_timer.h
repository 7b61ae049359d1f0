/* Cuts one run of a task into spans, at moments when the work done so far is known. */
#ifndef COVEY_RUNTIME_TASK_TIMER_H
#define COVEY_RUNTIME_TASK_TIMER_H

#include "src/base/control.h"
#include "src/runtime/protocol.h"
#include "src/runtime/stopwatch.h"

/* A span lasts about a heartbeat, or this share of its task's time so far if that is longer. So the
 * number of spans grows with the logarithm of a task's length. */
enum { SPANS_AT_FULL_RATE = 256 };

/* Once a task has this many spans, setting work aside no longer starts a new one. */
enum { TURN_LIMIT = 1024 };

/* The task's own thread makes every call. Set the first group of fields, and zero the rest. */
typedef struct {
    stopwatch *watch;
    const assign_trailer *assigned;
    task_control *control;
    uint32_t thread;
    double idle_since;

    /* Gets each span but the last, which is followed at once by the next. */
    void (*keep)(void *user, const span *piece);
    void *user;

    span open;
    double task_start, cut_due, work_counted_at;
    uint64_t steps_before, work_before; /* the open span */
    size_t cuts;
    bool aside;
} task_timer;

/* The timer watches the control from here on, so neither may move. */
void task_timer_start(task_timer *timer);

/* Returns the task's last span. */
span task_timer_finish(task_timer *timer, span_ending ending);

/* A span of this task in which nothing was measured. */
span task_span(const assign_trailer *assigned, int rank, uint32_t thread);

/* The longest that a span may grow before it is cut, in something that has lasted `seconds`. */
double span_length_after(double seconds, int ranks);

#endif
