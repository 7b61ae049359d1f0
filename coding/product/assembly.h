/* Making a panel of C from its shares. */
#ifndef COVEY_PRODUCT_ASSEMBLY_H
#define COVEY_PRODUCT_ASSEMBLY_H

#include "coding/algebra/decoder.h"
#include "coding/product/share.h"

typedef struct {
    const code_scheme *scheme;
    matrix_block panel;
    size_t inner;
    const buffer *results; /* by share, and empty for one that is not in hand. They get scaled. */
} assembly;

/* Fills `numbers`, of the panel's shape. If they can't be trusted, the error estimate is infinite,
 * and the panel needs SHARE_WHOLE_PANEL. */
covey_status assembly_decode(const assembly *gathered, matrix numbers, decode_report *report,
                             covey_error *error);

#endif
