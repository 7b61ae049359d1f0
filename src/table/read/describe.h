/* A table's schema as users see it. */
#ifndef COVEY_TABLE_READ_DESCRIBE_H
#define COVEY_TABLE_READ_DESCRIBE_H

#include "src/table/read/source.h"
#include "src/table/store/prepared.h"

/* {"rows", "shards", "columns": [{"name", "kind", "missing", ...}]}, or NULL without memory. */
json_t *prepared_describe(const prepared_table *table);

/* The same, for any table, without writing anything. */
covey_status source_describe(const covey_table *table, const read_options *options,
                             json_t **description, covey_error *error);

#endif
