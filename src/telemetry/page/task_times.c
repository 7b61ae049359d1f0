#include "src/telemetry/page/task_times.h"

#include "src/base/json.h"
#include "src/telemetry/page/packing.h"

#include <stddef.h>
#include <string.h>

/* The grid reaches from 15 microseconds to 18 hours, and its edges take in what lies beyond. */
enum { ALWAYS_KEPT = 2000, DOTS_PER_OCTAVE = 16, DOTS = 32 * DOTS_PER_OCTAVE };

typedef struct {
    double rank, thread, phase, family, task, end, predicted, real;
} kept_task;

covey_status task_times_open(task_times *self, const analysis *found, size_t rows, arena *memory,
                             covey_error *error)
{
    *self = (task_times){.ranks = found->ranks,
                         .rows = ARENA_ARRAY(memory, task_row, rows),
                         .row_count = rows,
                         .claims = ARENA_ARRAY(memory, atomic_ushort, (size_t)2 * DOTS * DOTS)};
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

/* The high bits of a positive number are nearly its logarithm, and far cheaper. */
static int64_t rough_logarithm(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits / ((INT64_C(1) << PRECISION_EXACT) / DOTS_PER_OCTAVE);
}

static size_t dot_of(double seconds)
{
    int64_t dot = rough_logarithm(seconds) - rough_logarithm(1) + DOTS / 2;
    return dot < 0 ? 0 : dot >= DOTS ? DOTS - 1 : (size_t)dot;
}

static atomic_ushort *claim_of(const task_times *self, size_t rank, double predicted, double real)
{
    size_t dot = dot_of(predicted) * DOTS + dot_of(real);
    return &self->claims[2 * dot + self->ranks[rank].is_outlier];
}

/* A dot shows the first task of the first row that has one there, whichever thread comes first. So
 * an earlier row has the higher claim. */
static unsigned short claim_by(const task_times *self, size_t row)
{
    return (unsigned short)(self->row_count - row);
}

static bool raise_claim(atomic_ushort *claim, unsigned short own)
{
    for (unsigned short highest = *claim; highest < own;)
        if (atomic_compare_exchange_weak(claim, &highest, own))
            return true;
    return false;
}

/* Each row shows its first tasks in any case. */
static bool is_within_share(const task_times *self, size_t index)
{
    return (index + 1) * self->row_count <= ALWAYS_KEPT;
}

void task_times_add(task_times *self, size_t row, const span *timed)
{
    double predicted = timed->predicted_seconds, real = timed->task_seconds;
    if (timed->ending != SPAN_DONE || !(predicted > 0 && real > 0 && isfinite(predicted + real)))
        return;
    task_row *own = &self->rows[row];
    size_t index = own->count++;
    own->within_double += real <= 2 * predicted && predicted <= 2 * real;
    own->predicted_seconds += predicted;
    own->real_seconds += real;

    bool are_few = self->seen < ALWAYS_KEPT && self->seen++ < ALWAYS_KEPT;
    bool leads = raise_claim(claim_of(self, timed->rank, predicted, real), claim_by(self, row));
    if (are_few || leads || is_within_share(self, index)) {
        kept_task kept = {.rank = timed->rank,
                          .thread = timed->thread,
                          .phase = timed->phase,
                          .family = timed->family,
                          .task = (double)timed->task,
                          .end = timed->end,
                          .predicted = predicted,
                          .real = real};
        buffer_put(&own->kept, &kept, 1, sizeof kept);
    }
}

static void choose_tasks(task_times *self, size_t row, bool are_few, buffer *shown)
{
    const buffer *kept = &self->rows[row].kept;
    shown->failed |= kept->failed;
    for (size_t i = 0; i < BUFFER_COUNT(kept, kept_task); i++) {
        const kept_task *task = &BUFFER_ITEMS(kept, kept_task)[i];
        atomic_ushort *claim = claim_of(self, (size_t)task->rank, task->predicted, task->real);
        bool leads = *claim == claim_by(self, row);
        if (leads)
            *claim = 0;
        if (are_few || leads || is_within_share(self, i))
            buffer_put(shown, task, 1, sizeof *task);
    }
}

json_t *task_times_describe(task_times *self)
{
    static const packed_field fields[] = {
        {"rank", offsetof(kept_task, rank), PRECISION_EXACT},
        {"thread", offsetof(kept_task, thread), PRECISION_FINE},
        {"phase", offsetof(kept_task, phase), PRECISION_ROUGH},
        {"family", offsetof(kept_task, family), PRECISION_EXACT},
        {"task", offsetof(kept_task, task), PRECISION_EXACT},
        {"end", offsetof(kept_task, end), PRECISION_EXACT},
        {"predicted", offsetof(kept_task, predicted), PRECISION_FINE},
        {"real", offsetof(kept_task, real), PRECISION_FINE},
    };
    task_row all = {0};
    for (const task_row *row = self->rows; row < self->rows + self->row_count; row++) {
        all.count += row->count;
        all.within_double += row->within_double;
        all.predicted_seconds += row->predicted_seconds;
        all.real_seconds += row->real_seconds;
    }
    for (size_t row = 0; row < self->row_count; row++)
        choose_tasks(self, row, all.count <= ALWAYS_KEPT, &all.kept);
    json_t *kept = pack_table(&all.kept, sizeof(kept_task), fields, COUNT_OF(fields));
    buffer_release(&all.kept);
    return json_pack("{sI sI so so so}", "count", (json_int_t)all.count, "withinDouble",
                     (json_int_t)all.within_double, "predictedSeconds",
                     json_finite(all.predicted_seconds), "realSeconds",
                     json_finite(all.real_seconds), "kept", kept);
}

void task_times_release(task_times *self)
{
    for (size_t row = 0; self->rows && row < self->row_count; row++)
        buffer_release(&self->rows[row].kept);
}
