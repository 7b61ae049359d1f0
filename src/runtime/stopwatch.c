#include "src/runtime/stopwatch.h"

#include "src/base/io_clock.h"
#include "src/telemetry/schedstat.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

stopwatch stopwatch_open(const covey_context *context)
{
    return (stopwatch){.context = context,
                       .scheduler_file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC)};
}

static double seconds_runnable(const stopwatch *watch)
{
    schedstat account = schedstat_read(watch->scheduler_file);
    return account.is_known ? 1e-9 * (double)account.queued : NAN;
}

/* The clock is read first and last, so that whatever the others count lies within the span. */
void stopwatch_start(stopwatch *watch, span *timing)
{
    timing->rank = (uint32_t)watch->context->rank;
    timing->start = context_now(watch->context);
    timing->runnable_seconds = seconds_runnable(watch);
    timing->io_seconds = io_clock_seconds();
    timing->cpu_seconds = clock_read(CLOCK_THREAD_CPUTIME_ID);
    counters_read(&watch->counters, timing->counts);
}

void stopwatch_stop(stopwatch *watch, span *timing)
{
    counters_since(&watch->counters, timing->counts);
    timing->cpu_seconds = clock_read(CLOCK_THREAD_CPUTIME_ID) - timing->cpu_seconds;
    timing->io_seconds = io_clock_seconds() - timing->io_seconds;
    timing->runnable_seconds = seconds_runnable(watch) - timing->runnable_seconds;
    timing->end = context_now(watch->context);
}

void stopwatch_close(stopwatch *watch)
{
    if (watch->context && watch->scheduler_file >= 0)
        close(watch->scheduler_file);
    *watch = (stopwatch){0};
}
