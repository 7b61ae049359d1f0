/* The columns that --keep carries from the table to the output. Their text never leaves the root.
 */
#ifndef COVEY_JOB_RESULTS_KEPT_COLUMNS_H
#define COVEY_JOB_RESULTS_KEPT_COLUMNS_H

#include "src/table/column.h"
#include "src/table/store/spill.h"

/* A zeroed one keeps nothing. */
typedef struct {
    text_list names;     /* in the table, each once */
    const char **titles; /* in the output */
    size_t *widths;      /* the bytes of each column's longest text so far */
    buffer texts;        /* of the rows at hand: row after row, each ending in a zero */
    buffer parked;       /* where each chunk's texts are in the scratch file */
} kept_columns;

/* The name without the slashes that would make it a path. NULL without memory. */
const char *dataset_name(const char *name, arena *memory);

/* A title is the name, unless that is among `taken`, or `for_hdf5` and no dataset can have it. The
 * audience hears of those that differ. The lists live in `memory`. */
covey_status kept_begin(kept_columns *kept, text_list asked, text_list taken, bool for_hdf5,
                        const listener *audience, arena *memory, covey_error *error);

/* Makes the rows of a chunk that has the kept texts those at hand. */
covey_status kept_take(kept_columns *kept, const chunk *rows, covey_error *error);

/* Appends a chunk's texts to the scratch file of its cells. */
covey_status kept_park(kept_columns *kept, const chunk *rows, spill *cells, covey_error *error);

/* Makes the rows of `count` parked chunks those at hand. */
covey_status kept_fetch(kept_columns *kept, const file *scratch, size_t first, size_t count,
                        covey_error *error);

void kept_release(kept_columns *kept);

#endif
