/* Parsing one range of the bytes of a CSV file, on any rank, ahead of the file's one reader.
 *
 * A range owns the records that start in it. Whether it begins within quotes is not known here, so
 * both cases are tried, and the reader checks the start that was chosen against its own place.
 *
 * A range never fails for what the file holds. It converts the cells that teach their column
 * nothing new, and parks its rows. It hands back the text of the other cells, that of a category
 * once for each spelling. Where a row is at all unusual it comes back empty, and the reader parses
 * those bytes itself. So every decision and every message is the reader's, in the order of the
 * file, whoever helped it.
 */
#ifndef COVEY_TABLE_READ_CSV_RANGE_H
#define COVEY_TABLE_READ_CSV_RANGE_H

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

/* A shared_function. */
covey_status csv_range_parse(const shared_task *task, covey_error *error);

#endif
