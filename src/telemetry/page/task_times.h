/* Predicted against real times. Of many tasks, only those that add a dot to the plot are kept. */
#ifndef COVEY_TELEMETRY_PAGE_TASK_TIMES_H
#define COVEY_TELEMETRY_PAGE_TASK_TIMES_H

#include "src/base/buffer.h"
#include "src/telemetry/analysis/analysis.h"

typedef struct {
    const rank_verdict *ranks;
    bool *is_taken; /* by dot of the plot, for healthy ranks and for outliers */
    size_t count, within_double;
    double predicted_seconds, real_seconds;
    buffer kept;
} task_times;

/* Borrows its arguments. Call task_times_release() afterwards, on failure too. */
covey_status task_times_open(task_times *self, const analysis *found, arena *memory,
                             covey_error *error);
void task_times_add(task_times *self, const span *timed);

/* A Tasks of web/data.d.ts. */
json_t *task_times_describe(const task_times *self);
void task_times_release(task_times *self);

#endif
