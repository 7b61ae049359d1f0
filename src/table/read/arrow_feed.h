/* Delivering Arrow's columns to a collector, for tables in memory and for Parquet files.
 *
 * Strings are read as the fields of a CSV file are, so they may hold numbers, dates or levels.
 * Dictionaries and booleans are categories. */
#ifndef COVEY_TABLE_READ_ARROW_FEED_H
#define COVEY_TABLE_READ_ARROW_FEED_H

#include "src/table/read/arrow_type.h"
#include "src/table/read/matching.h"

typedef struct {
    size_t child; /* its place in the schema that it came from */
    arrow_type values;
    arrow_type indices; /* ARROW_NULL unless the values are in a dictionary */
} arrow_field;

/* A zeroed list is empty. */
typedef struct {
    buffer fields;  /* of arrow_field */
    buffer columns; /* of source_column, one for each */
} arrow_fields;

static inline size_t arrow_field_count(const arrow_fields *list)
{
    return BUFFER_COUNT(&list->fields, arrow_field);
}

/* Appends a column, unless it is a nameless index of pandas or Dask. `dictionary` is the format of
 * its dictionary, or "". The name is copied into `memory`. */
covey_status arrow_fields_add(arrow_fields *list, size_t child, const char *name,
                              const char *format, const char *dictionary, arena *memory,
                              covey_error *error);

/* After match_columns(): refuses a column that is wanted, and of a type that no cell can hold. */
covey_status arrow_fields_check(const arrow_fields *list, const collector *into,
                                covey_error *error);

void arrow_fields_release(arrow_fields *list);

/* Puts rows [first, first + rows) of the wanted columns, and leaves it to the caller to advance.
 * `children` has an array for each place in the schema. */
covey_status arrow_feed(const arrow_fields *list, arrow_array *const *children, size_t first,
                        size_t rows, collector *into, covey_error *error);

#endif
