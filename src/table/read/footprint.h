/* The memory that preparing a table takes. It depends on the columns and their levels, and not on
 * the rows. */
#ifndef COVEY_TABLE_READ_FOOTPRINT_H
#define COVEY_TABLE_READ_FOOTPRINT_H

#include "src/table/parse/interpreter.h"
#include "src/table/schema.h"

/* The rows in the sample that bins are fitted to. */
size_t sample_rows_for(size_t width);

/* The peak of the whole process, apart from the levels of categories. */
size_t preparation_bytes(size_t width);

/* What the levels of its categories take in a process that opens a prepared table. */
size_t schema_level_bytes(const schema *columns);

/* A `limit` of 0 is none. */
covey_status preparation_check_memory(const char *source, size_t width, size_t limit,
                                      covey_error *error);

/* The same, with the levels that the columns' `readers` have met so far. */
covey_status preparation_check_levels(const char *source, const interpreter *readers, size_t width,
                                      size_t limit, covey_error *error);

#endif
