#include "src/runtime/main_timer.h"

#include "src/runtime/task_timer.h"

static void open_span(main_timer *timer, job_phase phase)
{
    timer->open = span_unmeasured(phase);
    timer->running = true;
    stopwatch_start(&timer->watch, &timer->open);
}

void main_timer_start(main_timer *timer, job_phase phase)
{
    counters_start_software(&timer->watch.counters, &timer->book->record->counters);
    open_span(timer, phase);
    timer->work_start = timer->open.start;
}

void main_timer_cut_if_due(main_timer *timer)
{
    const covey_context *context = timer->watch.context;
    double length = span_length_after(timer->open.start - timer->work_start, context->size);
    if (!timer->running || context_now(context) < timer->open.start + length)
        return;
    main_timer_end(timer, SPAN_CONTINUES);
    open_span(timer, (job_phase)timer->open.phase);
}

void main_timer_end(main_timer *timer, span_ending ending)
{
    if (!timer->running)
        return;
    timer->running = false;
    timer->open.ending = ending;
    stopwatch_stop(&timer->watch, &timer->open);
    logbook_add(timer->book, timer->open);
}
