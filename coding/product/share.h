/* A rank's part of a product: computing one share of one panel from the operands.
 *
 * A panel is a rectangle of C with the whole inner dimension. It is cut into blocks as if it were
 * the whole product, and so is a code word of its own.
 */
#ifndef COVEY_PRODUCT_SHARE_H
#define COVEY_PRODUCT_SHARE_H

#include "coding/algebra/code.h"
#include "coding/algebra/whole.h"
#include "coding/matrix/matrix.h"
#include "coding/product/stash.h"
#include "src/base/control.h"

typedef struct {
    code_scheme scheme;
    matrix_reader a, b;
    stash *store;
} product_operands;

/* False for the codes that never add blocks of the operands up. */
static inline bool code_mixes(const code_kind *kind)
{
    return kind != &code_none && kind != &code_replicate;
}

/* In place of a share: the whole panel by plain GEMM, row after row. */
#define SHARE_WHOLE_PANEL SIZE_MAX

/* Appends the share to `result`. Safe from several threads. */
covey_status share_compute(const product_operands *operands, matrix_block panel, size_t share,
                           task_control *control, buffer *result, covey_error *error);

/* Where block (i, j) lies within the panel. It may be ragged or empty. */
matrix_block share_block(code_split split, matrix_block panel, size_t i, size_t j);

typedef struct {
    matrix numbers;

    /* Of the whole panel. A plain share is never scaled, and knows nothing of its lines. */
    line_facts rows, columns;
} share_result;

/* Borrows from what share_compute() wrote. */
share_result share_unpack(const code_scheme *scheme, matrix_block panel, size_t share,
                          const buffer *result);

#endif
