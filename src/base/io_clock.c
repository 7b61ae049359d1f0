#include "src/base/io_clock.h"

#include "src/base/clock.h"

static _Thread_local struct {
    double total, started;
    unsigned depth;
    atomic_size_t *transfers;
} this_thread;

double io_clock_seconds(void)
{
    return this_thread.total;
}

void io_clock_start(void)
{
    if (this_thread.depth++ == 0)
        this_thread.started = clock_now();
}

void io_clock_count_in(atomic_size_t *count)
{
    this_thread.transfers = count;
}

void io_clock_stop(void)
{
    if (this_thread.transfers)
        ++*this_thread.transfers;
    if (--this_thread.depth == 0)
        this_thread.total += clock_now() - this_thread.started;
}
