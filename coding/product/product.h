/* C = A B, with a code or with dynamic tiles. No call waits for any one rank. */
#ifndef COVEY_PRODUCT_PRODUCT_H
#define COVEY_PRODUCT_PRODUCT_H

#include "coding/product/assembly.h"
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
    double multiply_seconds; /* from the setup until the last block is stored */
    double machine_seconds;  /* of all tasks that ended by then, and of the root's decoding */
} product_report;

/* For the job's table. Its state is a product_operands, which starts zeroed but on the root. */
extern const stage_kind product_stage;

/* The root's part. It has opened `operands->a` and `operands->b`, whose shapes fit and have no side
 * of 0. C is stored on return. */
covey_status product_lead(coordinator *root, product_operands *operands, const product_order *order,
                          product_report *report, covey_error *error);

/* On every rank, after the job. */
void product_release(product_operands *operands);

#endif
