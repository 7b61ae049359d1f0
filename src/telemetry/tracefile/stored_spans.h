/* Passes over the columns of a finished trace. */
#ifndef COVEY_TELEMETRY_TRACEFILE_STORED_SPANS_H
#define COVEY_TELEMETRY_TRACEFILE_STORED_SPANS_H

#include "src/telemetry/tracefile/columns.h"

typedef struct {
    trace_column column;
    archive_array array;
    bool is_checked; /* by the first pass that wanted it */
} stored_column;

typedef struct {
    file source;
    stored_column *columns; /* in the order of span_column(), less the slots that are not in use */
    size_t column_count;
} stored_spans;

/* As trace_visit_parts(). */
covey_status stored_spans_visit(const stored_spans *stored, const trace *run,
                                const split_pass *pass, covey_error *error);

#endif
