/* All of Covey's calls to PAPI. In a build without it, no event exists. */
#ifndef COVEY_TELEMETRY_PAPI_EVENTS_H
#define COVEY_TELEMETRY_PAPI_EVENTS_H

#include "src/base/text.h"

#include <stdint.h>

enum { EVENT_LIMIT = 16 };

/* A bit for each event of a set. */
typedef uint32_t event_mask;

/* The events of one thread, which makes every call. A zeroed set is empty. */
typedef struct {
    bool exists; /* in PAPI, as `handle` */
    int handle;
    size_t count;
    int codes[EVENT_LIMIT];
} papi_events;

/* Adds all of `names`, which end with NULL, and returns their bits. If one is unknown, can't be
 * counted or doesn't fit beside the others, it adds none and returns 0. */
event_mask papi_events_add(papi_events *set, const char *const *names);

/* On failure, or with no events, the set is released and reads fail. */
void papi_events_start(papi_events *set);

bool papi_events_read(const papi_events *set, long long values[EVENT_LIMIT]);

/* Also makes PAPI forget the thread. */
void papi_events_release(papi_events *set);

/* Offers PAPI's presets and this CPU's native events, unless PAPI knows the typed name: then it
 * returns false. Of `best`, only the hint may be used afterwards. */
bool papi_events_suggest(suggestion *best);

/* What to tell a user who misses an event. */
extern const char papi_events_advice[];

#endif
