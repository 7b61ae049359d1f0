/* The design matrix of a linear model, as an operator.
 *
 * Its columns are the encoder's values, then a one-hot for each slot of each category, and last a
 * column of ones. Coefficients are a matrix with a row for each column and `width` outputs in it.
 */
#ifndef COVEY_ENSEMBLES_DENSE_DESIGN_H
#define COVEY_ENSEMBLES_DENSE_DESIGN_H

#include "ensembles/dense/encoder.h"

typedef struct {
    row_encoder encoder;
    const size_t *first_columns; /* of each category */
    size_t column_count;
} design_layout;

/* The layout depends on the schema alone, and lives in `memory`. */
covey_status design_layout_create(const schema *features, arena *memory, design_layout *layout,
                                  covey_error *error);

/* A matrix A, known by its products with matrices of `width` columns, which hold row after row. */
typedef struct {
    size_t rows, columns;
    covey_status (*apply)(void *context, const double *coefficients, size_t width, double *scores,
                          covey_error *error);
    covey_status (*apply_transposed)(void *context, const double *residuals, size_t width,
                                     double *sums, covey_error *error);
    void *context;
} linear_operator;

/* An operator keeps at most this much of its rows encoded, and encodes the rest at each use. */
enum { DESIGN_CACHE_BYTES = 64 << 20 };

/* The operator of `count` chosen rows, or of the first `count` if `chosen` is NULL. It borrows its
 * arguments, lives in `memory`, serves one thread at a time, and never fails. */
covey_status design_operator_create(const design_layout *layout, const frame *rows,
                                    const uint32_t *chosen, size_t count, size_t cache_bytes,
                                    arena *memory, linear_operator *design, covey_error *error);

/* Column `first` + c of row r goes to [r * row_step + c * column_step]. */
typedef struct {
    size_t first, count;
    size_t row_step, column_step;
} design_columns;

/* Writes some columns of `count` rows in full, for operators that hold the matrix themselves, at a
 * cost in proportion to their number. `chosen` is as above. */
void design_write_columns(const design_layout *layout, const frame *rows, const uint32_t *chosen,
                          size_t count, design_columns wanted, double *matrix);

#endif
