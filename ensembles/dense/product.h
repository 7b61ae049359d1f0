/* The matrix products of an MLP, on the calling thread. */
#ifndef COVEY_ENSEMBLES_DENSE_PRODUCT_H
#define COVEY_ENSEMBLES_DENSE_PRODUCT_H

#include <stdbool.h>
#include <stddef.h>

/* A matrix whose rows begin `stride` apart, or with `transposed`, whose columns do. */
typedef struct {
    const float *cells;
    size_t stride;
    bool transposed;
} product_operand;

/* Left has `rows` by `depth` cells, and right `depth` by `columns`. Each size fits an int. */
typedef struct {
    size_t rows, columns, depth;
    product_operand left, right;
} matrix_product;

/* Writes left times right into rows that begin `stride` apart, and overlap neither operand. */
void product_compute(const matrix_product *product, float *result, size_t stride);

#endif
