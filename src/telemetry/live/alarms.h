/* Which ranks of a running job are slow or silent, and the log's lines when that changes. */
#ifndef COVEY_TELEMETRY_LIVE_ALARMS_H
#define COVEY_TELEMETRY_LIVE_ALARMS_H

#include "src/telemetry/export/metrics.h"

typedef struct {
    listener audience;
    const rank_facts *ranks; /* borrowed */
    size_t rank_count;
    rank_health *health; /* by rank, as is the next */
    struct rank_history *history;
    size_t reviews;
    double burst_start; /* when the lines that `burst_lines` counts began */
    size_t burst_lines;
    arena memory;
} alarms;

/* Call alarms_release() afterwards, on failure too. */
covey_status alarms_begin(alarms *state, const trace *about, listener audience, covey_error *error);

/* Takes in each span as it comes. True if a rank's health changed. */
bool alarms_hear(alarms *state, const span *timed);

/* Takes in an analysis of the spans that led up to `now`. */
void alarms_review(alarms *state, const analysis *found, double now);

void alarms_release(alarms *state);

#endif
