/* The rows of one range of a CSV file, as they are converted and parked. See csv_range.h. */
#ifndef COVEY_TABLE_READ_RANGE_ROWS_H
#define COVEY_TABLE_READ_RANGE_ROWS_H

#include "src/table/parse/interpreter.h"
#include "src/table/read/totals.h"
#include "src/table/store/sharing.h"

/* What all ranges have in common is this, followed by:
 *   each of the header's names, and the value of each of the part's keys, as strings;
 *   a speller for each cell of a row;
 *   as size_t, the cell that each column and then each key feeds, or `width` for none;
 *   likewise, the column or key of each kept text. */
typedef struct {
    uint64_t file_bytes;
    uint32_t field_count, column_count; /* the columns are the last of the fields */
    uint32_t name_count, key_count, width, kept_count;
    char delimiter;
    bool has_totals;
} range_format;

/* An order is this, and then a `shortcut` for each cell of a row. */
typedef struct {
    uint64_t from, to; /* `from` is above 0 */
    spill_extent slot;
    bool totals_are_data;
} range_order;

/* A result is empty, or else this followed by:
 *   if the format has them, a column_total for each cell of a row;
 *   for each cell of a row, a uint32_t count of the numbers or dates that were converted;
 *   for each kept column, the uint32_t length of its longest text;
 *   the deferred_cells, in the order of the file;
 *   their texts, each ending in a zero.
 * Lines count from 0 at `start`. */
typedef struct {
    uint64_t start, end;
    uint64_t lines, deferred_count;
    spill_piece piece; /* which needs a patch for each deferred cell */
} range_summary;

typedef struct {
    uint32_t cell, line;
    uint32_t uses; /* 0 unless the patch is a code; then the cells that have it */
} deferred_cell;

/* Zeroed before range_rows_start(). */
typedef struct {
    range_format format;
    range_order order;
    lexicon names; /* of the header */
    range_summary summary;

    arena memory;
    const shortcut *shortcuts;
    speller *spellers;
    const size_t *cell_of, *kept_sources;
    const char **texts; /* of the row at hand: its columns, and then the keys */
    lexicon *codes;     /* for each cell of a row: the deferred cell that had each text first */
    uint32_t *fitting, *text_widths;
    buffer cells, kept, deferred, deferred_texts;
} range_rows;

/* Borrows from the task. Call range_rows_release() afterwards, on failure too. */
covey_status range_rows_start(range_rows *self, const shared_task *task, covey_error *error);

/* Adds the row whose columns are in `texts`. False if it must be left to the reader. */
bool range_rows_add(range_rows *self, uint64_t line);

/* Parks the rows and writes the task's result, unless they outgrow their slot. */
covey_status range_rows_finish(range_rows *self, const shared_task *task, covey_error *error);

void range_rows_release(range_rows *self);

#endif
