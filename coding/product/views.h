/* Between the views that matrices are read and written through, and those of the algebra. */
#ifndef COVEY_PRODUCT_VIEWS_H
#define COVEY_PRODUCT_VIEWS_H

#include "coding/algebra/matrix.h"
#include "coding/matrix/matrix.h"

static inline covey_precision stored_precision(precision type)
{
    return type == PRECISION_FLOAT32 ? COVEY_FLOAT32 : COVEY_FLOAT64;
}

static inline precision algebra_precision(covey_precision type)
{
    return type == COVEY_FLOAT32 ? PRECISION_FLOAT32 : PRECISION_FLOAT64;
}

static inline matrix_view stored_view(matrix of)
{
    return (matrix_view){of.data,      stored_precision(of.type), of.rows, of.columns, of.stride,
                         of.transposed};
}

static inline matrix algebra_view(matrix_view of)
{
    return (matrix){of.values,    of.rows, of.columns, of.stride, algebra_precision(of.precision),
                    of.transposed};
}

#endif
