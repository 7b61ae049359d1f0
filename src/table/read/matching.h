/* Deciding which source column feeds each cell of a row, and how it is interpreted. */
#ifndef COVEY_TABLE_READ_MATCHING_H
#define COVEY_TABLE_READ_MATCHING_H

#include "src/table/read/collector.h"

typedef enum {
    FORM_TEXT,  /* which may spell numbers, dates or levels */
    FORM_LABEL, /* text that is a level, whatever it spells */
    FORM_NUMBER,
    FORM_DATE /* in Unix seconds */
} source_form;

typedef struct {
    const char *name; /* UTF-8; may be empty or repeated */
    source_form form;
    const column *origin;    /* in a table that was prepared before; otherwise NULL */
    const char *array_shape; /* as in a column */
} source_column;

/* Announces a source's columns, before any of its rows, and begins the collector. On a later pass
 * it only checks them. */
covey_status match_columns(collector *into, const source_column *columns, size_t count,
                           covey_error *error);

#endif
