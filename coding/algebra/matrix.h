/* Borrowed views of dense matrices in either precision. */
#ifndef COVEY_ALGEBRA_MATRIX_H
#define COVEY_ALGEBRA_MATRIX_H

#include <stdbool.h>
#include <stddef.h>

typedef enum { PRECISION_FLOAT64, PRECISION_FLOAT32 } precision;

/* Element (r, c) is number r * stride + c of `data`, or number c * stride + r if `transposed`.
 * Everything in this folder that reads past `rows` or `columns` finds zeros there. */
typedef struct {
    void *data;
    size_t rows, columns, stride;
    precision type;
    bool transposed;
} matrix;

static inline size_t precision_bytes(precision type)
{
    return type == PRECISION_FLOAT32 ? sizeof(float) : sizeof(double);
}

/* The largest relative error of one rounding. */
static inline double precision_roundoff(precision type)
{
    return type == PRECISION_FLOAT32 ? 0x1p-24 : 0x1p-53;
}

/* Row after row, without gaps. */
static inline matrix matrix_packed(void *data, size_t rows, size_t columns, precision type)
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
