/* What a job counts for each span, and one thread's counts. docs/trace.md has the events. */
#ifndef COVEY_TELEMETRY_COUNTERS_H
#define COVEY_TELEMETRY_COUNTERS_H

#include "src/base/error.h"
#include "src/telemetry/papi_events.h"

#include <stdint.h>

enum { COUNTER_COUNT = 7, COUNTER_NAME_SIZE = 96, COUNTER_UNAVAILABLE = -1 };

/* The name of a default counter, such as "cycles". */
const char *counter_name(size_t counter);

/* Plain data, the same on all ranks of a job. A zeroed choice counts nothing. */
typedef struct {
    char names[COUNTER_COUNT][COUNTER_NAME_SIZE]; /* empty for a slot that is not in use */
    uint32_t is_default;
    uint32_t unwarned; /* a bit for each slot that the user asked for, until it draws a warning */
} counter_choice;

counter_choice counters_default(void);

typedef enum {
    SOURCE_NONE,
    SOURCE_PAPI,
    SOURCE_CPU_CLOCK,
    SOURCE_PAGE_FAULTS,
    SOURCE_CONTEXT_SWITCHES
} counter_source;

/* One thread starts, reads and stops a set. A zeroed set has no counter available. */
typedef struct {
    counter_source sources[COUNTER_COUNT];
    event_mask terms[COUNTER_COUNT]; /* the events whose sum a counter from PAPI is */
    papi_events events;
    bool follows_rehearsal, awaits_papi;
} counter_set;

/* Starts those counters that work here. There may be none, which is no failure. Only for threads
 * that Covey made: on the calling program's own, PAPI is that program's to use.
 *
 * The default counters wait only briefly for PAPI to start, and else join in at a later read. */
void counters_start(counter_set *counters, const counter_choice *choice);

/* For any thread: starts only those that the kernel keeps anyway, and needs no counters_stop(). */
void counters_start_software(counter_set *counters, const counter_choice *choice);

/* Counts since some earlier moment, or COUNTER_UNAVAILABLE. */
void counters_read(counter_set *counters, int64_t counts[COUNTER_COUNT]);

/* Replaces an earlier reading with the counts since then. */
void counters_since(counter_set *counters, int64_t counts[COUNTER_COUNT]);

/* Afterwards the calling program may use PAPI: so this waits for it, if it is still starting. */
void counters_stop(counter_set *counters);

#endif
