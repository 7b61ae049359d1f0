/* The latest spans of a running job, which can be analysed like any other trace. */
#ifndef COVEY_TELEMETRY_LIVE_RECENT_H
#define COVEY_TELEMETRY_LIVE_RECENT_H

#include "src/base/buffer.h"
#include "src/telemetry/trace.h"

typedef struct {
    trace view;   /* lasts until the latest span's end, and counts iterations from its first */
    buffer spans; /* as they came */
} recent_spans;

/* Borrows the texts and the ranks of `about`. */
void recent_begin(recent_spans *recent, const trace *about);

/* Makes room by forgetting the oldest. */
void recent_add(recent_spans *recent, const span *timed);

void recent_forget_before(recent_spans *recent, double moment);
void recent_release(recent_spans *recent);

#endif
