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

#include "src/table/read/range_rows.h"

/* A shared_function. */
covey_status csv_range_parse(const shared_task *task, covey_error *error);

#endif
