/* Predicted against real times. Of many tasks, only those that add a dot to the plot are kept. */
#ifndef COVEY_TELEMETRY_PAGE_TASK_TIMES_H
#define COVEY_TELEMETRY_PAGE_TASK_TIMES_H

#include "src/base/buffer.h"
#include "src/telemetry/analysis/analysis.h"

#include <stdatomic.h>

typedef struct {
    _Alignas(CACHE_LINE) size_t count;
    size_t within_double;
    double predicted_seconds, real_seconds;
    buffer kept; /* the tasks that may be shown */
} task_row;

typedef struct {
    const rank_verdict *ranks;
    task_row *rows;
    size_t row_count;
    atomic_size_t seen;    /* tasks, until they are too many to show all */
    atomic_ushort *claims; /* by dot of the plot, for healthy ranks and for outliers */
} task_times;

/* Borrows its arguments. Call task_times_release() afterwards, on failure too. */
covey_status task_times_open(task_times *self, const analysis *found, size_t rows, arena *memory,
                             covey_error *error);
void task_times_add(task_times *self, size_t row, const span *timed);

/* A Tasks of web/data.d.ts. It uses up what was added. */
json_t *task_times_describe(task_times *self);
void task_times_release(task_times *self);

#endif
