/* Dense matrices in memory, described as CBLAS wants them in row-major order. */
#ifndef COVEY_MATRIX_VIEW_H
#define COVEY_MATRIX_VIEW_H

#include <covey/matrix.h>
#include <stdbool.h>

/* Element (i, j) is values[i * stride + j], or values[j * stride + i] if `transposed`. */
typedef struct {
    void *values; /* borrowed; read-only if it is part of an input */
    covey_precision precision;
    size_t rows, columns, stride;
    bool transposed;
} matrix_view;

/* `rows` by `columns` elements, from (`row`, `column`) on. */
typedef struct {
    size_t row, column, rows, columns;
} matrix_block;

static inline size_t precision_size(covey_precision precision)
{
    return precision == COVEY_FLOAT32 ? sizeof(float) : sizeof(double);
}

static inline const char *precision_name(covey_precision precision)
{
    return precision == COVEY_FLOAT32 ? "float32" : "float64";
}

/* Row-major, without gaps. */
static inline matrix_view view_over(void *values, covey_precision precision, size_t rows,
                                    size_t columns)
{
    return (matrix_view){values, precision, rows, columns, columns, false};
}

static inline matrix_view view_transpose(matrix_view view)
{
    return (matrix_view){view.values, view.precision, view.columns,
                         view.rows,   view.stride,    !view.transposed};
}

static inline matrix_view view_part(matrix_view view, matrix_block part)
{
    size_t first = view.transposed ? part.column * view.stride + part.row
                                   : part.row * view.stride + part.column;
    if (first > 0)
        view.values = (char *)view.values + first * precision_size(view.precision);
    view.rows = part.rows;
    view.columns = part.columns;
    return view;
}

/* Between views of one shape that don't overlap, in any precisions and orders. */
void view_copy(matrix_view from, matrix_view to);

#endif
