#include "src/runtime/task_timer.h"

#include <math.h>

/* A cancelled task stops between two counts of its work. If more than this share of its last span
 * came after the last count, the work says nothing about its speed. */
static const double UNCOUNTED_SHARE = 0.2;

double span_length_after(double seconds, int ranks)
{
    return fmax(heartbeat_interval(ranks), seconds / SPANS_AT_FULL_RATE);
}

span task_span(const assign_trailer *assigned, int rank, uint32_t thread)
{
    span blank = span_unmeasured((job_phase)assigned->phase);
    blank.rank = (uint32_t)rank;
    blank.thread = thread;
    blank.task = (int64_t)assigned->task;
    blank.threads = assigned->threads;
    blank.family = assigned->label.family;
    blank.is_backup = assigned->label.is_backup;
    blank.iteration = assigned->label.in_round ? (int64_t)assigned->label.round : NO_ITERATION;
    return blank;
}

static void open_span(task_timer *self)
{
    const covey_context *context = self->watch->context;
    self->open = task_span(self->assigned, context->rank, self->thread);
    if (self->assigned->label.untraced)
        self->open.start = context_now(context);
    else
        stopwatch_start(self->watch, &self->open);
    if (self->cuts == 0)
        self->task_start = self->open.start;
    self->open.wait_seconds = self->cuts == 0 ? self->open.start - self->idle_since : 0;
    self->cut_due =
        self->open.start + span_length_after(self->open.start - self->task_start, context->size);
}

static span close_span(task_timer *self, span_ending ending)
{
    const task_label *label = &self->assigned->label;
    task_control *control = self->control;
    span piece = self->open;
    if (label->untraced)
        piece.end = context_now(self->watch->context);
    else
        stopwatch_stop(self->watch, &piece);

    uint64_t steps = atomic_load(&control->steps), work = atomic_load(&control->work);
    piece.ending = ending;
    piece.steps = (int64_t)(steps - self->steps_before);
    if (!label->in_round && steps > 0)
        piece.iteration = (int64_t)self->steps_before;
    if (!self->aside)
        piece.work = (double)(work - self->work_before) + label->step_work * (double)piece.steps;
    if (control->threads > 0)
        piece.threads = (int64_t)control->threads;
    piece.traffic = control->traffic;

    control->traffic = (shard_traffic){0};
    self->steps_before = steps;
    self->work_before = work;
    return piece;
}

static void cut(task_timer *self)
{
    span piece = close_span(self, SPAN_CONTINUES);
    self->keep(self->user, &piece);
    self->cuts++;
    open_span(self);
}

static void cut_if_due(task_timer *self, bool work_is_counted)
{
    double now = context_now(self->watch->context);
    if (work_is_counted)
        self->work_counted_at = now;
    if (now >= self->cut_due)
        cut(self);
}

static void set_aside(task_timer *self, bool aside)
{
    if (aside == self->aside || (aside && self->cuts >= TURN_LIMIT))
        return;
    cut(self);
    self->aside = aside;
}

static void notice(void *user, control_event event)
{
    task_timer *self = user;
    bool steps_are_work = self->assigned->label.step_work > 0;
    if (event == CONTROL_SET_ASIDE || event == CONTROL_RESUMED)
        set_aside(self, event == CONTROL_SET_ASIDE);
    else if (event == CONTROL_WORKED)
        cut_if_due(self, true);
    else if (steps_are_work && self->cuts == 0)
        set_aside(self, false); /* the first step came with the set-up */
    else if (steps_are_work || self->aside)
        cut_if_due(self, !self->aside);
}

void task_timer_start(task_timer *timer)
{
    const task_label *label = &timer->assigned->label;
    timer->aside = label->step_work > 0;
    if (!label->untraced)
        timer->control->watcher = (control_watcher){notice, timer, pthread_self()};
    open_span(timer);
}

span task_timer_finish(task_timer *timer, span_ending ending)
{
    timer->control->watcher = (control_watcher){0};
    span last = close_span(timer, ending);
    if (ending != SPAN_DONE &&
        last.end - timer->work_counted_at > UNCOUNTED_SHARE * (last.end - last.start))
        last.work = 0;
    last.task_seconds = last.end - timer->task_start;
    if (timer->assigned->label.predicted_seconds > 0)
        last.predicted_seconds = timer->assigned->label.predicted_seconds;
    return last;
}
