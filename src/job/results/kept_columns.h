/* The columns that --keep carries from the table to the output. */
#ifndef COVEY_JOB_RESULTS_KEPT_COLUMNS_H
#define COVEY_JOB_RESULTS_KEPT_COLUMNS_H

#include "src/base/buffer.h"
#include "src/base/control.h"
#include "src/table/chunk.h"
#include "src/table/column.h"

/* A zeroed one keeps nothing. */
typedef struct {
    text_list names;     /* in the table, each once */
    const char **titles; /* in the output */
    const uint32_t
        *widths;  /* for HDF5: the bytes of each column's longest text; NULL without rows */
    buffer texts; /* of the rows at hand: row after row, each ending in a zero */
} kept_columns;

/* The name without the slashes that would make it a path. NULL without memory. */
const char *dataset_name(const char *name, arena *memory);

/* A title is the name, unless that is among `taken`, or `for_hdf5` and no dataset can have it. The
 * audience hears of those that differ. The lists live in `memory`. */
covey_status kept_begin(kept_columns *kept, text_list asked, text_list taken, bool for_hdf5,
                        const listener *audience, arena *memory, covey_error *error);

/* Makes the rows of a chunk that has the kept texts those at hand. */
covey_status kept_take(kept_columns *kept, const chunk *rows, covey_error *error);

void kept_release(kept_columns *kept);

#endif
