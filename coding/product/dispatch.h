/* The root's loop: it hands out the duties that the schedule names, and assembles their results. */
#ifndef COVEY_PRODUCT_DISPATCH_H
#define COVEY_PRODUCT_DISPATCH_H

#include "coding/product/product.h"
#include "coding/product/tiling.h"

/* The order of a task. */
typedef struct {
    matrix_block panel;
    size_t share;
} share_order;

/* Returns when C is stored, or at the first failure. The ranks must have been set up. */
covey_status dispatch_panels(coordinator *root, const tiling_request *request,
                             const product_target *target, product_report *report,
                             covey_error *error);

#endif
