/* The matrix of a resident operator. */
#ifndef COVEY_OPERATOR_SOURCE_H
#define COVEY_OPERATOR_SOURCE_H

#include "coding/algebra/matrix.h"
#include "src/base/error.h"

typedef struct {
    size_t rows, columns; /* of the source, whether transposed or not; neither is 0 */
    covey_precision precision;
    bool transposed;  /* the operator is the transpose of its source */
    size_t tolerance; /* below the number of ranks; with 0 the rows are simply dealt out */
} operator_shape;

/* Where each rank gets the entries of A. A rank reads about (1 + tolerance) / ranks of them once,
 * and others only to stand in for ranks that have stalled a round. */
typedef struct {
    /* Fills `to` with the block of its shape that starts at (`row`, `column`): whole rows, or for a
     * transposed operator whole columns, in a transposed view. It runs on compute threads, several
     * at once. */
    covey_status (*read)(void *user, size_t row, size_t column, matrix to, covey_error *error);
    void *user;
    const char *name; /* for messages; borrowed */
} operator_source;

#endif
