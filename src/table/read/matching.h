/* Deciding which source column feeds each cell of a row, and how it is interpreted. */
#ifndef COVEY_TABLE_READ_MATCHING_H
#define COVEY_TABLE_READ_MATCHING_H

#include "src/table/read/collector.h"

typedef struct {
    const char *name; /* UTF-8; may be empty or repeated */
    bool is_typed;    /* otherwise it is text, which may spell numbers, dates or levels */
    column_kind kind; /* if so. Levels are text, whatever it spells, and dates are Unix seconds. */
    const column *origin;    /* in a table that was prepared before; otherwise NULL */
    const char *array_shape; /* as in a column */
    bool is_never_seconds;   /* numbers, from a source that has a type for dates */
} source_column;

/* Announces a source's columns, before any of its rows, and begins the collector. On a later pass
 * it only checks them, and for a later part of a folder it matches them by name with the first's.
 */
covey_status match_columns(collector *into, const source_column *columns, size_t count,
                           covey_error *error);

#endif
