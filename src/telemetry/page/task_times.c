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

covey_status task_times_open(task_times *self, const analysis *found, arena *memory,
                             covey_error *error)
{
    *self = (task_times){.ranks = found->ranks,
                         .is_taken = ARENA_ARRAY(memory, bool, (size_t)2 * DOTS * DOTS)};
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

void task_times_add(task_times *self, const span *timed)
{
    double predicted = timed->predicted_seconds, real = timed->task_seconds;
    if (timed->ending != SPAN_DONE || !(predicted > 0 && real > 0 && isfinite(predicted + real)))
        return;
    self->count++;
    self->within_double += real <= 2 * predicted && predicted <= 2 * real;
    self->predicted_seconds += predicted;
    self->real_seconds += real;

    size_t dot = dot_of(predicted) * DOTS + dot_of(real);
    bool *is_taken = &self->is_taken[2 * dot + self->ranks[timed->rank].is_outlier];
    if (self->count <= ALWAYS_KEPT || !*is_taken) {
        kept_task kept = {.rank = timed->rank,
                          .thread = timed->thread,
                          .phase = timed->phase,
                          .family = timed->family,
                          .task = (double)timed->task,
                          .end = timed->end,
                          .predicted = predicted,
                          .real = real};
        buffer_put(&self->kept, &kept, 1, sizeof kept);
    }
    *is_taken = true;
}

json_t *task_times_describe(const task_times *self)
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
    return json_pack("{sI sI so so so}", "count", (json_int_t)self->count, "withinDouble",
                     (json_int_t)self->within_double, "predictedSeconds",
                     json_finite(self->predicted_seconds), "realSeconds",
                     json_finite(self->real_seconds), "kept",
                     pack_table(&self->kept, sizeof(kept_task), fields, COUNT_OF(fields)));
}

void task_times_release(task_times *self)
{
    buffer_release(&self->kept);
}
