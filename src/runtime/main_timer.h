/* Times the work that the root's main thread does itself, such as reading a table. */
#ifndef COVEY_RUNTIME_MAIN_TIMER_H
#define COVEY_RUNTIME_MAIN_TIMER_H

#include "src/runtime/logbook.h"
#include "src/runtime/stopwatch.h"

/* Set the first two fields, and zero the rest. */
typedef struct {
    stopwatch watch;
    logbook *book;

    bool running;
    span open;
    double work_start;
} main_timer;

void main_timer_start(main_timer *timer, job_phase phase);

/* These two do nothing unless the timer runs. */
void main_timer_cut_if_due(main_timer *timer);
void main_timer_end(main_timer *timer, span_ending ending);

#endif
