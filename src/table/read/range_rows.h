/* The rows of one range, as they are converted and parked. csv_range.h describes what comes of
 * them.
 */
#ifndef COVEY_TABLE_READ_RANGE_ROWS_H
#define COVEY_TABLE_READ_RANGE_ROWS_H

#include "src/table/read/csv_range.h"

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
