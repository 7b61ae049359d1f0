/* PAPI's counters for the calling thread. */
#ifndef COVEY_TELEMETRY_COUNTERS_H
#define COVEY_TELEMETRY_COUNTERS_H

#include <stddef.h>
#include <stdint.h>

enum { COUNTER_COUNT = 7, COUNTER_UNAVAILABLE = -1 };

/* The name of a counter in a trace, such as "cycles". */
const char *counter_name(size_t counter);

/* One thread starts, reads and stops a set. A zeroed set has no counter available. */
typedef struct {
    int event_set;
    size_t active_count;
    size_t active[COUNTER_COUNT];
} counter_set;

/* Starts those counters that work here. There may be none, which is no failure. */
void counters_start(counter_set *counters);

/* Counts since the start, or COUNTER_UNAVAILABLE. */
void counters_read(const counter_set *counters, int64_t counts[COUNTER_COUNT]);

/* Replaces an earlier reading with the counts since then. */
void counters_since(const counter_set *counters, int64_t counts[COUNTER_COUNT]);

void counters_stop(counter_set *counters);

#endif
