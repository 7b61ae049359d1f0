/* Borrowed views of dense matrices in either precision. */
#ifndef COVEY_ALGEBRA_MATRIX_H
#define COVEY_ALGEBRA_MATRIX_H

#include <covey/matrix.h>
#include <stdbool.h>
#include <stddef.h>

/* Element (r, c) is number r * stride + c of `data`, or number c * stride + r if `transposed`.
 * Everything in this folder that reads past `rows` or `columns` finds zeros there. */
typedef struct {
    void *data;
    size_t rows, columns, stride;
    covey_precision type;
    bool transposed;
} matrix;

/* `rows` by `columns` elements, from (`row`, `column`) on. */
typedef struct {
    size_t row, column, rows, columns;
} matrix_block;

static inline const char *precision_name(covey_precision type)
{
    return type == COVEY_FLOAT32 ? "float32" : "float64";
}

static inline size_t precision_bytes(covey_precision type)
{
    return type == COVEY_FLOAT32 ? sizeof(float) : sizeof(double);
}

/* The largest relative error of one rounding. */
static inline double precision_roundoff(covey_precision type)
{
    return type == COVEY_FLOAT32 ? 0x1p-24 : 0x1p-53;
}

/* Row after row, without gaps. */
static inline matrix matrix_packed(void *data, size_t rows, size_t columns, covey_precision type)
{
    return (matrix){data, rows, columns, columns, type, false};
}

/* Another view of the same numbers. */
static inline matrix matrix_transpose(matrix of)
{
    return (matrix){of.data, of.columns, of.rows, of.stride, of.type, !of.transposed};
}

/* Clipped to `whole`, so it may be smaller than asked, or empty. */
matrix matrix_part(matrix whole, size_t row, size_t column, size_t rows, size_t columns);

static inline matrix matrix_window(matrix whole, matrix_block block)
{
    return matrix_part(whole, block.row, block.column, block.rows, block.columns);
}

void matrix_zero(matrix target);

/* Fills all of `target`. The two may differ in size, precision and orientation. */
void matrix_copy(matrix target, matrix source);

/* c = a b, or c += a b, by one GEMM. All have one precision and sides below 2^31, and a and b may
 * be ragged. */
void matrix_multiply(matrix c, matrix a, matrix b, bool accumulate);

/* Kernels work on short runs of a row, widened to double, so that one source serves both
 * precisions. Writes past the edges are dropped. */
enum { MATRIX_RUN = 256 };
void matrix_load(const matrix *source, size_t row, size_t column, size_t count, double *run);
void matrix_store(const matrix *target, size_t row, size_t column, size_t count, const double *run);

#endif
