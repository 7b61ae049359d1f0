/* The design matrix of a linear model.
 *
 * Its columns are the encoder's values, then a one-hot for each slot of each category, and last a
 * column of ones. Coefficients are a matrix with a row for each column and `width` outputs in it.
 */
#ifndef COVEY_ENSEMBLES_DENSE_DESIGN_H
#define COVEY_ENSEMBLES_DENSE_DESIGN_H

#include "ensembles/dense/encoder.h"
#include "ensembles/objectives/objective.h"

typedef struct {
    row_encoder encoder;
    const size_t *first_columns; /* of each category */
    size_t column_count;
} design_layout;

/* The layout depends on the schema alone, and lives in `memory`. */
covey_status design_layout_create(const schema *features, arena *memory, design_layout *layout,
                                  covey_error *error);

typedef struct design_matrix design_matrix;

/* A matrix keeps at most this much of its rows encoded, and encodes the rest at each use. */
enum { DESIGN_CACHE_BYTES = 64 << 20 };

typedef struct {
    const design_layout *layout;
    objective goal;
    const frame *rows;
    const float *targets, *weights; /* of the frame's rows; for design_sum() alone */
    const uint32_t *chosen;         /* NULL for the first `count` */
    size_t count;
} design_source;

/* It borrows what `source` points to, lives in `memory`, and serves one thread at a time. */
covey_status design_create(design_source source, size_t cache_bytes, arena *memory,
                           design_matrix **design, covey_error *error);

/* Gives goal.width scores for each row. */
void design_score(design_matrix *design, const double *coefficients, double *scores);

/* Gives the gradient of the rows' weighted loss, laid out like the coefficients, and then that
 * loss. Without coefficients it gives each column's weighted sum, and then zeros. */
void design_sum(design_matrix *design, const double *coefficients, double *sums);

static inline size_t design_sum_count(const design_layout *layout, objective goal)
{
    return layout->column_count * goal.width + 1;
}

/* Writes `count` rows in full, one-hots included. `chosen` is as above. */
void design_write_rows(const design_layout *layout, const frame *rows, const uint32_t *chosen,
                       size_t count, double *matrix);

#endif
