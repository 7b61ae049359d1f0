/* A read-only view of rows, as learners see them: each cell as a value and as a bin. */
#ifndef COVEY_TABLE_FRAME_H
#define COVEY_TABLE_FRAME_H

#include "src/table/cells.h"
#include "src/table/schema.h"

/* Kernels may read, and must ignore, this many bytes past the end of either array of bins. */
enum { FRAME_PADDING = 64 };

typedef struct {
    size_t rows;  /* fewer than 2^31 */
    size_t width; /* cells in a stored row, those that are not features included */
    size_t feature_count;
    const uint32_t *position; /* feature f is cell position[f] of a stored row; ascending */

    cell_type type;
    const void *values; /* row after row, `width` cells each */

    const uint8_t *row_bins;    /* likewise; NULL in frames that are only predicted */
    const uint8_t *column_bins; /* cell c of row r is at [c * column_stride + r] */
    size_t column_stride;

    const file *mapped_file; /* NULL unless the values are mapped from a file */
    uintptr_t mapped_origin; /* a value's address, less its offset in that file */

    arena work; /* empty; whoever predicts the rows works in a copy, and so in its reserve */
} frame;

static inline const uint8_t *frame_feature_bins(const frame *rows, size_t feature)
{
    return rows->column_bins + rows->position[feature] * rows->column_stride;
}

/* Copies the `feature_count` values of one row. */
void frame_row_values(const frame *rows, size_t row, double *values);

/* Copies all `width` cells of some rows without touching a mapping. The kernel maps many pages for
 * each that is touched, so a thin sample would make all the values resident. */
covey_status frame_read_rows(const frame *rows, size_t first, size_t count, double *cells,
                             covey_error *error);

/* Rows [first, first + count), without copying. */
frame frame_slice(const frame *rows, size_t first, size_t count);

/* Copies the features of the chosen rows into a frame for predicting, which lives in `memory`. */
covey_status frame_gather(const frame *rows, const uint32_t *chosen, size_t count, arena *memory,
                          frame *gathered, covey_error *error);

/* The two halves of that, for rows from several frames that are all like `like`. */
covey_status frame_make_room(const frame *like, size_t count, arena *memory, frame *room,
                             covey_error *error);
covey_status frame_copy_rows(const frame *rows, const uint32_t *chosen, size_t count,
                             const frame *room, size_t first, covey_error *error);

/* Makes a frame for predicting, whose rows hold just its features, fit to learn from. */
covey_status frame_add_row_bins(frame *rows, arena *memory, covey_error *error);

/* Makes a frame for predicting from rows of `width` doubles, which it borrows. The first
 * features->count cells of each row are its features. Their bins live in `memory`. */
covey_status frame_from_values(const schema *features, const double *values, size_t rows,
                               size_t width, arena *memory, frame *made, covey_error *error);

#endif
