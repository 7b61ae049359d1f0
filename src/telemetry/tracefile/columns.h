/* The fields of spans and ranks as columns, which is how traces and live logs store them. */
#ifndef COVEY_TELEMETRY_TRACEFILE_COLUMNS_H
#define COVEY_TELEMETRY_TRACEFILE_COLUMNS_H

#include "src/base/archive.h"
#include "src/telemetry/trace.h"

typedef struct {
    const char *name;  /* NULL for a counter's slot */
    size_t offset;     /* of the field in its struct */
    item_type stored;  /* a field stored as U8 is a uint32_t, and one stored as F32 a double */
    span_fields group; /* 0 for what every pass gets */
} trace_column;

enum {
    NAMED_COLUMNS = 24,
    SPAN_COLUMNS = NAMED_COLUMNS + COUNTER_COUNT,
    RANK_COLUMNS = 7, /* but for the place, which is text */
    SPAN_BATCH = 128  /* this many spans stay in the cache while their columns are filled */
};

enum { COLUMN_RANK = 0, COLUMN_PHASE = 2 };

trace_column span_column(size_t index);
trace_column rank_column(size_t index);

/* The dataset of a span's column; NULL for a slot that is not in use, or if `memory` fails. */
const char *span_column_path(const trace *run, size_t index, arena *memory);

static inline size_t column_width(trace_column column)
{
    return archive_item_size(&(archive_array){.type = column.stored});
}

static inline bool column_is_wanted(trace_column column, span_fields wanted)
{
    return column.group == 0 || (column.group & wanted) != 0;
}

/* Between `count` structs of `stride` bytes and a column's items, which need not be aligned. */
void column_pack(trace_column column, const void *rows, size_t stride, size_t count, void *items);
void column_unpack(trace_column column, const void *items, size_t count, void *rows, size_t stride);

/* Moves the items at the ascending places `kept` to the front. */
void column_keep(trace_column column, void *items, const uint16_t *kept, size_t count);

/* Checks what span_visitor promises. */
covey_status spans_check(const trace *run, const span *spans, size_t count, covey_error *error);

#endif
