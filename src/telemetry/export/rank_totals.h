/* A run's spans, summed for each rank. */
#ifndef COVEY_TELEMETRY_EXPORT_RANK_TOTALS_H
#define COVEY_TELEMETRY_EXPORT_RANK_TOTALS_H

#include "src/base/arena.h"
#include "src/telemetry/trace.h"

/* As in a span, a count that was never measured is -1, and a time NaN. */
typedef struct {
    int64_t spans, bytes;
    double seconds, cpu_seconds, io_seconds;
} phase_totals;

typedef struct {
    phase_totals phases[PHASE_COUNT];
    int64_t counts[COUNTER_COUNT];
} rank_totals;

/* `*totals` has an item for each rank, and lives in `memory`. */
covey_status rank_totals_sum(const trace *run, size_t threads, arena *memory, rank_totals **totals,
                             covey_error *error);

#endif
