#include "src/telemetry/export/rank_totals.h"

#include <math.h>

static void add_count(int64_t *sum, int64_t count)
{
    if (count >= 0 && __builtin_add_overflow(*sum < 0 ? 0 : *sum, count, sum))
        *sum = INT64_MAX;
}

static void add_time(double *sum, double seconds)
{
    if (!isnan(seconds))
        *sum = isnan(*sum) ? seconds : *sum + seconds;
}

static covey_status add_spans(void *user, const span *spans, size_t count, covey_error *error)
{
    (void)error;
    rank_totals *totals = user;
    for (const span *timed = spans; timed < spans + count; timed++) {
        rank_totals *rank = &totals[timed->rank];
        phase_totals *phase = &rank->phases[timed->phase];
        phase->spans++;
        phase->seconds += timed->end - timed->start;
        add_count(&phase->bytes, timed->bytes);
        add_time(&phase->cpu_seconds, timed->cpu_seconds);
        add_time(&phase->io_seconds, timed->io_seconds);
        if (timed->phase == PHASE_MESSAGE) /* its rank's counts are another part's */
            continue;
        for (size_t i = 0; i < COUNTER_COUNT; i++)
            add_count(&rank->counts[i], timed->counts[i]);
    }
    return COVEY_OK;
}

covey_status rank_totals_sum(const trace *run, size_t threads, arena *memory, rank_totals **totals,
                             covey_error *error)
{
    rank_totals unmeasured;
    for (size_t i = 0; i < PHASE_COUNT; i++)
        unmeasured.phases[i] = (phase_totals){.bytes = -1, .cpu_seconds = NAN, .io_seconds = NAN};
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        unmeasured.counts[i] = COUNTER_UNAVAILABLE;
    *totals = ARENA_ARRAY(memory, rank_totals, run->rank_count);
    if (!*totals)
        return NO_MEMORY(error);
    for (size_t rank = 0; rank < run->rank_count; rank++)
        (*totals)[rank] = unmeasured;
    split_pass pass = {trace_split_for(run, threads, 1), FIELDS_DELAYS | FIELDS_COUNTERS, add_spans,
                       *totals, 0};
    return trace_visit_parts(run, &pass, error);
}
