/* The variants of arithmetic on two numbers, and how any number becomes a feature. */
#ifndef COVEY_ENSEMBLES_FEATURES_ARITHMETIC_H
#define COVEY_ENSEMBLES_FEATURES_ARITHMETIC_H

#include "ensembles/features/generator.h"

typedef enum { RATIO, DIFFERENCE, PRODUCT, SUM, OPERATION_COUNT } operation;

#define FEATURE_LIMIT 1e29

static inline double operate(operation which, double left, double right)
{
    if (which == RATIO)
        return left / right;
    if (which == PRODUCT)
        return left * right;
    return which == SUM ? left + right : left - right;
}

/* What is too large, as after a division by zero, counts as missing. */
static inline float as_feature(double value)
{
    return (float)(fabs(value) < FEATURE_LIMIT ? value : NAN);
}

/* The same, from double [rows] to float [rows, 1]. */
onnx_value onnx_as_feature(onnx_graph *graph, onnx_value values);

#endif
