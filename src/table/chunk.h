/* Rows on their way from a source to whoever uses them. */
#ifndef COVEY_TABLE_CHUNK_H
#define COVEY_TABLE_CHUNK_H

#include "src/base/error.h"
#include "src/base/sizes.h"

/* Unless a reading `is_prompt`, every chunk but the last has a multiple of CHUNK_ROW_MULTIPLE rows,
 * and how many depends on the width alone: predictions rely on these fixed bounds. */
enum { CHUNK_ROW_MULTIPLE = 256, CHUNK_ROW_LIMIT = 2048, CHUNK_CELLS = 1 << 16 };

static inline size_t chunk_rows_for(size_t width)
{
    size_t multiples = CHUNK_CELLS / size_max(width, 1) / CHUNK_ROW_MULTIPLE;
    return size_clamp(multiples * CHUNK_ROW_MULTIPLE, CHUNK_ROW_MULTIPLE, CHUNK_ROW_LIMIT);
}

typedef struct {
    uint64_t first_row;
    size_t rows, width;
    const double *cells;      /* row after row */
    const char *const *texts; /* likewise, one for each column that the reading keeps */
} chunk;

/* Up to `most` rows from `first` on. Each has `kept` texts. */
static inline chunk chunk_slice(const chunk *rows, size_t first, size_t most, size_t kept)
{
    return (chunk){rows->first_row + first, size_min(most, rows->rows - first), rows->width,
                   rows->cells + first * rows->width, kept > 0 ? rows->texts + first * kept : NULL};
}

/* Rows of a source that were skipped, and that predictions must make room for. */
typedef struct {
    uint64_t before_row, rows;
} row_gap;

typedef struct {
    const row_gap *items; /* ascending */
    size_t count;
} gap_list;

/* The chunk is borrowed for the call, and never empty. */
typedef covey_status (*chunk_sink)(void *user, const chunk *rows, covey_error *error);

#endif
