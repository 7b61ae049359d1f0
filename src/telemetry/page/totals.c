#include "src/telemetry/page/totals.h"

#include "src/base/json.h"
#include "src/telemetry/page/packing.h"

covey_status totals_open(totals *self, const trace *run, size_t rows, arena *memory,
                         covey_error *error)
{
    *self = (totals){.run = run,
                     .cycles_slot = trace_counter_slot(run, "cycles"),
                     .instructions_slot = trace_counter_slot(run, "instructions"),
                     .row_count = rows,
                     .by_row = arena_alloc(memory, rows, sizeof *self->by_row),
                     .by_rank = ARENA_ARRAY(memory, total, run->rank_count)};
    if (memory->failed)
        return NO_MEMORY(error);
    total nothing = {.bytes = NAN,
                     .io_seconds = NAN,
                     .runnable_seconds = NAN,
                     .cycles = NAN,
                     .instructions = NAN};
    for (size_t slot = 0; slot < COUNTER_COUNT; slot++)
        nothing.counts[slot] = NAN;
    for (size_t row = 0; row < rows; row++)
        for (size_t phase = 0; phase < PHASE_COUNT; phase++)
            self->by_row[row][phase] = nothing;
    for (size_t rank = 0; rank < run->rank_count; rank++)
        self->by_rank[rank] = nothing;
    return COVEY_OK;
}

static void add_measured(double *sum, double amount)
{
    if (amount >= 0)
        *sum = isnan(*sum) ? amount : *sum + amount;
}

static int64_t count_in(const span *timed, size_t slot)
{
    return slot < COUNTER_COUNT ? timed->counts[slot] : COUNTER_UNAVAILABLE;
}

static void add_span(const totals *self, total *sum, const span *timed)
{
    double seconds = timed->end - timed->start;
    sum->seconds += seconds;
    sum->spans++;
    add_measured(&sum->bytes, (double)timed->bytes);
    add_measured(&sum->io_seconds, timed->io_seconds);
    add_measured(&sum->runnable_seconds, timed->runnable_seconds);
    for (size_t slot = 0; slot < COUNTER_COUNT; slot++) {
        if (timed->counts[slot] < 0)
            continue;
        add_measured(&sum->counts[slot], (double)timed->counts[slot]);
        sum->counted_seconds[slot] += seconds;
    }
    int64_t cycles = count_in(timed, self->cycles_slot);
    int64_t instructions = count_in(timed, self->instructions_slot);
    if (cycles >= 0 && instructions >= 0) {
        add_measured(&sum->cycles, (double)cycles);
        add_measured(&sum->instructions, (double)instructions);
    }
}

void totals_add(totals *self, size_t row, const span *timed)
{
    add_span(self, &self->by_row[row][timed->phase], timed);
    add_span(self, &self->by_rank[timed->rank], timed);
}

static total phase_total(const totals *self, size_t phase)
{
    total sum = self->by_row[0][phase];
    for (size_t row = 1; row < self->row_count; row++) {
        const total *part = &self->by_row[row][phase];
        sum.seconds += part->seconds;
        sum.spans += part->spans;
        add_measured(&sum.bytes, part->bytes);
        add_measured(&sum.io_seconds, part->io_seconds);
        add_measured(&sum.runnable_seconds, part->runnable_seconds);
        add_measured(&sum.cycles, part->cycles);
        add_measured(&sum.instructions, part->instructions);
        for (size_t slot = 0; slot < COUNTER_COUNT; slot++) {
            add_measured(&sum.counts[slot], part->counts[slot]);
            sum.counted_seconds[slot] += part->counted_seconds[slot];
        }
    }
    return sum;
}

void totals_close(totals *self)
{
    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        self->by_phase[phase] = phase_total(self, phase);
}

static json_t *describe_counter(const totals *self, size_t slot)
{
    json_t *by_phase = json_array();
    for (const total *sum = self->by_phase; sum < self->by_phase + PHASE_COUNT; sum++)
        json_push(&by_phase, json_pack("{so so}", "count", json_finite(sum->counts[slot]),
                                       "seconds", json_finite(sum->counted_seconds[slot])));
    buffer counts = {0};
    for (size_t rank = 0; rank < self->run->rank_count; rank++)
        buffer_put_f64(&counts, self->by_rank[rank].counts[slot]);
    json_t *by_rank = pack_numbers(&counts, precision_for(self->run->rank_count));
    buffer_release(&counts);
    return json_pack("{ss so so}", "name", self->run->counter_names[slot], "byPhase", by_phase,
                     "byRank", by_rank);
}

json_t *totals_describe_counters(const totals *self)
{
    json_t *counters = json_array();
    for (size_t slot = 0; slot < COUNTER_COUNT; slot++)
        if (self->run->counter_names[slot])
            json_push(&counters, describe_counter(self, slot));
    return counters;
}

json_t *totals_describe_phases(const totals *self)
{
    json_t *phases = json_array();
    for (const total *sum = self->by_phase; sum < self->by_phase + PHASE_COUNT; sum++)
        json_push(&phases,
                  json_pack("{so sI so so so}", "seconds", json_finite(sum->seconds), "spans",
                            (json_int_t)sum->spans, "bytes", json_finite(sum->bytes), "ioSeconds",
                            json_finite(sum->io_seconds), "ipc",
                            json_finite(sum->instructions / sum->cycles)));
    return phases;
}
