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

/* The threads that each rank is expected to have: the root's. */
static inline size_t product_threads(const coordinator *root)
{
    return root->threads_wanted ? root->threads_wanted : root->context->cores;
}

/* The root's part. It has opened `operands->a` and `operands->b`, whose shapes fit and have no side
 * of 0. `setup` holds whatever tells the job's `set_up` handler to pass the rest of it to
 * product_take_setup(); this appends that rest and sets the ranks up. C is stored on return. */
covey_status product_lead(coordinator *root, product_operands *operands, const product_order *order,
                          buffer *setup, product_report *report, covey_error *error);

/* For the job's handlers. `operands` starts zeroed on the ranks other than the root. */
covey_status product_take_setup(product_operands *operands, cursor setup, covey_error *error);
covey_status product_run_task(const product_operands *operands, const task_call *call,
                              covey_error *error);

/* On every rank, once no handler runs. */
void product_release(product_operands *operands);

#endif
