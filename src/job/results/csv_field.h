#ifndef COVEY_JOB_RESULTS_CSV_FIELD_H
#define COVEY_JOB_RESULTS_CSV_FIELD_H

#include "src/base/arena.h"
#include "src/base/buffer.h"

/* True for text that a spreadsheet would run as a formula. */
bool csv_needs_guard(const char *text);

/* `text` as a field of a CSV file, quoted if it needs to be. Unless `raw`, such text gets an
 * apostrophe in front. The field lives in
 * `memory`, and is NULL if that fails. */
const char *csv_field(const char *text, bool raw, arena *memory);

/* Appends the same field to `out`. */
void csv_put_field(buffer *out, const char *text, bool raw);

#endif
