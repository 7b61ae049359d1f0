/* C = A B, with a code or with dynamic tiles. No call waits for any one rank, and the root only
 * hears where the results are. */
#ifndef COVEY_PRODUCT_PRODUCT_H
#define COVEY_PRODUCT_PRODUCT_H

#include "coding/product/tasks.h"
#include "src/runtime/coordinator.h"

typedef struct {
    const code_kind *kind;
    code_split split; /* for `none`, the fewest tiles to cut C into */
    covey_precision type;
    product_target target;
    const char *scratch_stem; /* for operands that are arrays */
} product_order;

typedef struct {
    size_t panels, decoded_blocks, recomputed_blocks;
    double error_estimate;   /* of the worst panel */
    double multiply_seconds; /* from the setup until the last segment is stored */
    double machine_seconds;  /* of all tasks that ended by then */
} product_report;

/* The root's part. It has opened the operands of `state`, whose shapes fit and have no side of 0.
 * C is stored on return, and no rank can change it. */
covey_status product_lead(coordinator *root, product_state *state, const product_order *order,
                          product_report *report, covey_error *error);

#endif
