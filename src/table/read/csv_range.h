/* Parsing one range of the bytes of a CSV file, on any rank, ahead of the file's one reader.
 *
 * A range owns the records that start in it. Whether it begins within quotes is not known here, so
 * both cases are tried, and the reader checks the start that was chosen against its own place.
 *
 * A range never fails for what the file holds. It converts the cells that teach their column
 * nothing new, and hands back the text of the others; and where a row is at all unusual it comes
 * back empty, and the reader parses those bytes itself. So every decision and every message is the
 * reader's, in the order of the file, whoever helped it.
 */
#ifndef COVEY_TABLE_READ_CSV_RANGE_H
#define COVEY_TABLE_READ_CSV_RANGE_H

#include "src/base/files.h"
#include "src/table/parse/interpreter.h"

/* An order is this, then each of the header's names and each spelling of --na as strings, then a
 * `shortcut` for each column. */
typedef struct {
    uint64_t from, to; /* `from` is above 0 */
    uint64_t file_bytes;
    uint32_t field_count, column_count, name_count; /* the columns are the last of the fields */
    bool totals_are_data;
    notation spelling; /* but for `na.items` */
} range_order;

/* A result is empty, or else this followed by:
 *   a double for each cell, row after row;
 *   for each column, a uint32_t count of the numbers or dates among them;
 *   the deferred_cells, in the same order as the cells;
 *   their texts, each ending in a zero.
 * Lines count from 0 at `start`. */
typedef struct {
    uint64_t start, end;
    uint64_t rows, lines, deferred_count;
} range_summary;

typedef struct {
    uint32_t cell, line;
} deferred_cell;

/* Safe from several threads. */
covey_status csv_range_parse(const file *source, cursor order, buffer *result, covey_error *error);

/* The ranges of one pass over a file. */
typedef struct {
    const char *path;
    size_t count;
    size_t reader_bytes; /* the memory that the reader's process needs without them */
    size_t result_bytes; /* about the most that a result takes, unless rows outgrow the ranges */

    /* May be called at any time, and again for a backup. */
    void (*order)(void *user, size_t range, buffer *order);

    /* Must be called for one range after another. */
    covey_status (*take)(void *user, size_t range, cursor result, covey_error *error);
    void *user;
} range_pass;

/* Whoever can have csv_range_parse() run elsewhere, on the file that is being read. The reader
 * parses any ranges that `run` leaves untaken. */
typedef struct range_helpers {
    covey_status (*run)(void *user, const range_pass *pass, covey_error *error);
    void *user;
    size_t range_bytes; /* 0 to suit the table */
} range_helpers;

#endif
