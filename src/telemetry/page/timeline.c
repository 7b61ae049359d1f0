#include "src/telemetry/page/timeline.h"

#include "src/telemetry/page/packing.h"

#include <math.h>
#include <stddef.h>

enum { MOST_SPANS = 50000, MOST_CELLS = 400000, FEWEST_BINS = 128, MOST_BINS = 8192 };
enum { SHADES = 16, SPARE_BINS = 2 /* for the change after the last bin */ };

typedef struct {
    double row, thread, phase, ending, is_backup, task, family, iteration, steps;
    double start, seconds, cpu_seconds, predicted;
} kept_span;

typedef struct {
    double phase, busy;
} time_bin;

covey_status timeline_open(timeline *self, const trace *run, const row_layout *layout,
                           arena *memory, covey_error *error)
{
    size_t bins = size_clamp(MOST_CELLS / size_max(1, layout->count), FEWEST_BINS, MOST_BINS);
    size_t sharers = run->span_count <= MOST_SPANS ? 1 : size_max(1, layout->lone_count);
    double bins_per_second = (double)bins / run->seconds;
    *self = (timeline){.layout = layout,
                       .bins = bins,
                       .spans_per_row = MOST_SPANS / sharers,
                       .bins_per_second = isfinite(bins_per_second) ? bins_per_second : 0,
                       .rows = ARENA_ARRAY(memory, timeline_row, layout->count)};
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

static bool keeps_spans(const timeline *self, size_t row)
{
    return self->layout->rows[row].ranks == 1 && self->rows[row].span_count <= self->spans_per_row;
}

/* Recording only where a span begins and ends makes a long one as cheap as a short one. */
static void add_change(double *changes, double position, double threads)
{
    size_t bin = (size_t)position;
    double before = position - (double)bin;
    changes[bin] += threads * (1 - before);
    changes[bin + 1] += threads * before;
}

static bool add_to_bins(const timeline *self, timeline_row *row, const span *timed)
{
    double **changes = &row->changes[timed->phase];
    if (!*changes)
        *changes = ARENA_ARRAY(&row->memory, double, self->bins + SPARE_BINS);
    if (!*changes)
        return false;
    double threads = timed->threads > 1 ? (double)timed->threads : 1;
    add_change(*changes, timed->start * self->bins_per_second, threads);
    add_change(*changes, timed->end * self->bins_per_second, -threads);
    return true;
}

bool timeline_add(timeline *self, size_t row, const span *timed)
{
    timeline_row *own = &self->rows[row];
    if (!add_to_bins(self, own, timed))
        return false;
    own->span_count++;
    if (!keeps_spans(self, row))
        return true;
    kept_span kept = {.row = (double)row,
                      .thread = timed->thread,
                      .phase = timed->phase,
                      .ending = timed->ending,
                      .is_backup = timed->is_backup,
                      .task = (double)timed->task,
                      .family = timed->family,
                      .iteration = (double)timed->iteration,
                      .steps = (double)timed->steps,
                      .start = timed->start,
                      .seconds = timed->end - timed->start,
                      .cpu_seconds = timed->cpu_seconds,
                      .predicted = timed->predicted_seconds};
    buffer_put(&own->spans, &kept, 1, sizeof kept);
    return !own->spans.failed;
}

static json_t *describe_spans(const timeline *self)
{
    static const packed_field fields[] = {
        {"row", offsetof(kept_span, row), PRECISION_FINE},
        {"thread", offsetof(kept_span, thread), PRECISION_FINE},
        {"phase", offsetof(kept_span, phase), PRECISION_ROUGH},
        {"ending", offsetof(kept_span, ending), PRECISION_ROUGH},
        {"isBackup", offsetof(kept_span, is_backup), PRECISION_ROUGH},
        {"task", offsetof(kept_span, task), PRECISION_EXACT},
        {"family", offsetof(kept_span, family), PRECISION_EXACT},
        {"iteration", offsetof(kept_span, iteration), PRECISION_EXACT},
        {"steps", offsetof(kept_span, steps), PRECISION_EXACT},
        {"start", offsetof(kept_span, start), PRECISION_EXACT},
        {"seconds", offsetof(kept_span, seconds), PRECISION_FINE},
        {"cpuSeconds", offsetof(kept_span, cpu_seconds), PRECISION_ROUGH},
        {"predicted", offsetof(kept_span, predicted), PRECISION_FINE},
    };
    buffer spans = {0};
    for (size_t row = 0; row < self->layout->count; row++)
        if (keeps_spans(self, row))
            buffer_put(&spans, self->rows[row].spans.data, self->rows[row].spans.size, 1);
    json_t *table = pack_table(&spans, sizeof(kept_span), fields, COUNT_OF(fields));
    buffer_release(&spans);
    return table;
}

static void put_bins(const timeline *self, size_t row, buffer *out)
{
    const double rounding_noise = 1e-6;
    double threads[PHASE_COUNT] = {0};
    for (size_t bin = 0; bin < self->bins; bin++) {
        double total = 0;
        size_t busiest = 0;
        for (size_t phase = 0; phase < PHASE_COUNT; phase++) {
            if (self->rows[row].changes[phase])
                threads[phase] += self->rows[row].changes[phase][bin];
            total += threads[phase];
            busiest = threads[phase] > threads[busiest] ? phase : busiest;
        }
        double busy = fmin(1, total / (double)self->layout->rows[row].threads);
        time_bin made = {0};
        if (total > rounding_noise)
            made = (time_bin){(double)busiest, fmax(1, round(busy * SHADES)) / SHADES};
        buffer_put(out, &made, 1, sizeof made);
    }
}

json_t *timeline_describe(const timeline *self)
{
    static const packed_field fields[] = {
        {"phase", offsetof(time_bin, phase), PRECISION_ROUGH},
        {"busy", offsetof(time_bin, busy), PRECISION_ROUGH},
    };
    buffer bins = {0}, binned_rows = {0};
    for (size_t row = 0; row < self->layout->count; row++) {
        if (keeps_spans(self, row))
            continue;
        buffer_put_f64(&binned_rows, (double)row);
        put_bins(self, row, &bins);
    }
    json_t *described =
        json_pack("{so sI so so}", "spans", describe_spans(self), "binCount",
                  (json_int_t)self->bins, "binnedRows", pack_numbers(&binned_rows, PRECISION_FINE),
                  "bins", pack_table(&bins, sizeof(time_bin), fields, COUNT_OF(fields)));
    buffer_release(&bins);
    buffer_release(&binned_rows);
    return described;
}

void timeline_release(timeline *self)
{
    for (size_t row = 0; self->rows && row < self->layout->count; row++) {
        buffer_release(&self->rows[row].spans);
        arena_release(&self->rows[row].memory);
    }
}
