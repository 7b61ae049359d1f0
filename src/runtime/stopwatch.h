/* Measures what one thread does between two moments: times, delays and counters. */
#ifndef COVEY_RUNTIME_STOPWATCH_H
#define COVEY_RUNTIME_STOPWATCH_H

#include "src/runtime/context.h"
#include "src/telemetry/span.h"

/* The thread that opens a stopwatch makes every call on it. */
typedef struct {
    const covey_context *context;
    counter_set counters; /* for the owner to start and stop; none at first */
    int scheduler_file;   /* the kernel's account of this thread, or -1 */
} stopwatch;

stopwatch stopwatch_open(const covey_context *context);

/* Between these two, the measured fields of `timing` hold the first readings. */
void stopwatch_start(stopwatch *watch, span *timing);
void stopwatch_stop(stopwatch *watch, span *timing);

/* Accepts a zeroed one. */
void stopwatch_close(stopwatch *watch);

#endif
