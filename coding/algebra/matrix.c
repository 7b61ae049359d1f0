#include "coding/algebra/matrix.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <cblas.h>
#include <string.h>

static void *address_of(const matrix *of, size_t row, size_t column)
{
    size_t index = of->transposed ? column * of->stride + row : row * of->stride + column;
    return (char *)of->data + index * precision_bytes(of->type);
}

matrix matrix_part(matrix whole, size_t row, size_t column, size_t rows, size_t columns)
{
    matrix part = whole;
    part.rows = row < whole.rows ? size_min(rows, whole.rows - row) : 0;
    part.columns = column < whole.columns ? size_min(columns, whole.columns - column) : 0;
    if (whole.data && part.rows > 0 && part.columns > 0)
        part.data = address_of(&whole, row, column);
    return part;
}

VECTORISED static void floats_to_doubles(const float *from, size_t count, double *to)
{
    for (size_t c = 0; c < count; c++)
        to[c] = from[c];
}

VECTORISED static void doubles_to_floats(const double *from, size_t count, float *to)
{
    for (size_t c = 0; c < count; c++)
        to[c] = (float)from[c];
}

static size_t count_inside(const matrix *of, size_t row, size_t column, size_t count)
{
    return row < of->rows && column < of->columns ? size_min(count, of->columns - column) : 0;
}

void matrix_load(const matrix *source, size_t row, size_t column, size_t count, double *run)
{
    size_t inside = count_inside(source, row, column, count);
    size_t piece = source->transposed ? 1 : inside;
    for (size_t c = 0; c < inside; c += piece) {
        const void *from = address_of(source, row, column + c);
        if (source->type == COVEY_FLOAT32)
            floats_to_doubles(from, piece, run + c);
        else
            memcpy(run + c, from, piece * sizeof *run);
    }
    if (inside < count)
        memset(run + inside, 0, (count - inside) * sizeof *run);
}

void matrix_store(const matrix *target, size_t row, size_t column, size_t count, const double *run)
{
    size_t inside = count_inside(target, row, column, count);
    size_t piece = target->transposed ? 1 : inside;
    for (size_t c = 0; c < inside; c += piece) {
        void *to = address_of(target, row, column + c);
        if (target->type == COVEY_FLOAT32)
            doubles_to_floats(run + c, piece, to);
        else
            memcpy(to, run + c, piece * sizeof *run);
    }
}

void matrix_zero(matrix target)
{
    if (target.transposed)
        target = matrix_transpose(target);
    for (size_t r = 0; r < target.rows && target.columns > 0; r++)
        memset(address_of(&target, r, 0), 0, target.columns * precision_bytes(target.type));
}

/* Square tiles keep the lines of both sides in cache, even if the strides are powers of two. */
ALWAYS_INLINE void copy_in_tiles(matrix target, matrix source, size_t size)
{
    enum { TILE = 16 };
    char *to = target.data;
    const char *from = source.data;
    for (size_t top = 0; top < target.rows; top += TILE)
        for (size_t left = 0; left < target.columns; left += TILE)
            for (size_t r = top; r < size_min(top + TILE, target.rows); r++)
                for (size_t c = left; c < size_min(left + TILE, target.columns); c++)
                    memcpy(to + (r * target.stride + c) * size,
                           from + (c * source.stride + r) * size, size);
}

void matrix_copy(matrix target, matrix source)
{
    if (target.transposed) {
        target = matrix_transpose(target);
        source = matrix_transpose(source);
    }
    bool alike = source.type == target.type && source.rows >= target.rows &&
                 source.columns >= target.columns;
    if (alike && source.transposed) {
        if (target.type == COVEY_FLOAT32)
            copy_in_tiles(target, source, sizeof(float));
        else
            copy_in_tiles(target, source, sizeof(double));
        return;
    }
    if (alike) {
        for (size_t r = 0; r < target.rows && target.columns > 0; r++)
            memcpy(address_of(&target, r, 0), address_of(&source, r, 0),
                   target.columns * precision_bytes(target.type));
        return;
    }
    /* Going down a band of columns keeps the lines of a transposed source in cache. */
    double run[MATRIX_RUN];
    for (size_t c = 0; c < target.columns; c += MATRIX_RUN) {
        size_t count = size_min(MATRIX_RUN, target.columns - c);
        for (size_t r = 0; r < target.rows; r++) {
            matrix_load(&source, r, c, count, run);
            matrix_store(&target, r, c, count, run);
        }
    }
}

/* Sets or adds to all of c, which isn't transposed, from sums of length `inner`. */
static void gemm(matrix c, matrix a, matrix b, size_t inner, bool accumulate)
{
    CBLAS_TRANSPOSE flip_a = a.transposed ? CblasTrans : CblasNoTrans;
    CBLAS_TRANSPOSE flip_b = b.transposed ? CblasTrans : CblasNoTrans;
    blas_enter_serial();
    if (c.type == COVEY_FLOAT32)
        cblas_sgemm(CblasRowMajor, flip_a, flip_b, (blasint)c.rows, (blasint)c.columns,
                    (blasint)inner, 1, a.data, (blasint)a.stride, b.data, (blasint)b.stride,
                    accumulate, c.data, (blasint)c.stride);
    else
        cblas_dgemm(CblasRowMajor, flip_a, flip_b, (blasint)c.rows, (blasint)c.columns,
                    (blasint)inner, 1, a.data, (blasint)a.stride, b.data, (blasint)b.stride,
                    accumulate, c.data, (blasint)c.stride);
    blas_leave_serial();
}

void matrix_multiply(matrix c, matrix a, matrix b, bool accumulate)
{
    size_t inner = size_min(a.columns, b.rows);
    matrix reached = matrix_part(c, 0, 0, a.rows, b.columns);
    if (!accumulate && (inner == 0 || reached.rows < c.rows || reached.columns < c.columns))
        matrix_zero(c);
    if (inner == 0 || reached.rows == 0 || reached.columns == 0)
        return;
    if (c.transposed)
        gemm(matrix_transpose(reached), matrix_transpose(b), matrix_transpose(a), inner,
             accumulate);
    else
        gemm(reached, a, b, inner, accumulate);
}
