/* A table's schema as users see it. */
#ifndef COVEY_TABLE_READ_DESCRIBE_H
#define COVEY_TABLE_READ_DESCRIBE_H

#include "src/table/read/source.h"

#include <jansson.h>

/* Of a prepared file: {"rows", "shards", "columns": [{"name", "kind", "missing", ...}]}, or NULL
 * without memory. It reads the shards only if it `verifies` them. */
covey_status prepared_describe(const char *path, bool verifies, json_t **description,
                               covey_error *error);

/* The same, for any table, without writing anything. */
covey_status source_describe(const covey_table *table, const read_options *options,
                             json_t **description, covey_error *error);

#endif
