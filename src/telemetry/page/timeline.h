/* The timeline's data. A lone rank keeps its spans if they fit in its share of the page. Every
 * other row is cut into equal bins of time, each with its main phase and how busy it was. */
#ifndef COVEY_TELEMETRY_PAGE_TIMELINE_H
#define COVEY_TELEMETRY_PAGE_TIMELINE_H

#include "src/base/buffer.h"
#include "src/telemetry/page/rows.h"

typedef struct {
    size_t span_count;
    double *changes[PHASE_COUNT]; /* by bin: threads at work, less those of the bin before */
    buffer spans;
    arena memory;
} timeline_row;

typedef struct {
    const row_layout *layout;
    size_t bins, spans_per_row;
    double bins_per_second;
    timeline_row *rows;
} timeline;

/* Borrows its arguments. Call timeline_release() afterwards, on failure too. */
covey_status timeline_open(timeline *self, const trace *run, const row_layout *layout,
                           arena *memory, covey_error *error);

/* False if memory runs out. */
bool timeline_add(timeline *self, size_t row, const span *timed);

/* A Timeline of web/data.d.ts. */
json_t *timeline_describe(const timeline *self);
void timeline_release(timeline *self);

#endif
