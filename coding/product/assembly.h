/* The root's work on a panel: it gathers shares, decodes, and stores the blocks of C. */
#ifndef COVEY_PRODUCT_ASSEMBLY_H
#define COVEY_PRODUCT_ASSEMBLY_H

#include "coding/algebra/decoder.h"
#include "coding/product/share.h"

/* Where C goes. Only the root stores there, so a rank that wakes late can't change it. */
typedef struct {
    const matrix_writer *file; /* NULL for the array */
    matrix array;
} product_target;

/* Set the first three fields, and zero the rest. */
typedef struct {
    const code_scheme *scheme;
    const product_target *target;
    matrix_block panel;
    decoder *solver;
    buffer *results; /* by share */
} assembly;

/* Takes `result`, of a share that is new to the panel, and says whether it can now be decoded. */
covey_status assembly_add(assembly *gathered, size_t share, buffer *result, bool *ready,
                          covey_error *error);

/* Stores the blocks that did not arrive as they are. If they can't be trusted, the error estimate
 * is infinite, and the panel needs assembly_replace(). */
covey_status assembly_finish(assembly *gathered, size_t inner, decode_report *report,
                             covey_error *error);

/* Stores the result of SHARE_WHOLE_PANEL. */
covey_status assembly_replace(const assembly *gathered, const buffer *result, covey_error *error);

void assembly_release(assembly *gathered);

#endif
