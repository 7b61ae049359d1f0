/* A table's columns, and how files store them. */
#ifndef COVEY_TABLE_SCHEMA_H
#define COVEY_TABLE_SCHEMA_H

#include "src/base/buffer.h"
#include "src/table/column.h"

#include <jansson.h>

typedef struct {
    const column *columns;
    size_t count;
} schema;

/* The mean of column_bin_count(); 0 if there are none. */
double schema_mean_bins(const schema *columns);

/* Finds a column by its exact name, or else by its only spelling in another letter case or
 * Unicode form. The message names `source` and `purpose` ("--target"), and suggests a name. */
covey_status schema_find(const schema *columns, const char *name, const char *source,
                         const char *purpose, size_t *index, covey_error *error);

/* Adds to `object` how the column's text was read, which is how later tables are read too. Both
 * are false on failure. */
bool column_spelling_to_json(const column *described, json_t *object);
bool column_spelling_from_json(const json_t *object, arena *memory, column *read);

/* A JSON array of the columns, or NULL without memory. Their edges, which are many, are appended
 * to `edges` as doubles. */
json_t *schema_to_json(const schema *columns, buffer *edges);

/* The reverse, which checks everything and borrows nothing. `source` is for messages. */
covey_status schema_from_json(const json_t *described, cursor edges, const char *source,
                              arena *memory, schema *columns, covey_error *error);

#endif
