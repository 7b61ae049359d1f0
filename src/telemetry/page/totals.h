/* Time, bytes and counters, summed by phase and by rank. What no span measured stays NaN. */
#ifndef COVEY_TELEMETRY_PAGE_TOTALS_H
#define COVEY_TELEMETRY_PAGE_TOTALS_H

#include "src/base/arena.h"
#include "src/telemetry/trace.h"

typedef struct {
    double seconds, spans, bytes, io_seconds, runnable_seconds;
    double counts[COUNTER_COUNT];
    double counted_seconds[COUNTER_COUNT]; /* of the spans that had each counter */
    double cycles, instructions;           /* of the spans that had both, so that IPC is true */
} total;

typedef struct {
    const trace *run;
    size_t cycles_slot, instructions_slot; /* COUNTER_COUNT if not in use */
    size_t row_count;
    total (*by_row)[PHASE_COUNT];
    total by_phase[PHASE_COUNT]; /* of all rows, once it is closed */
    total *by_rank;
} totals;

/* Borrows its arguments. */
covey_status totals_open(totals *self, const trace *run, size_t rows, arena *memory,
                         covey_error *error);
void totals_add(totals *self, size_t row, const span *timed);
void totals_close(totals *self);

/* The `counters` and the `byPhase` of a Run of web/data.d.ts. */
json_t *totals_describe_counters(const totals *self);
json_t *totals_describe_phases(const totals *self);

#endif
