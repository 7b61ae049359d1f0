/* Planning a matrix product from the user's options. */
#ifndef COVEY_PLAN_PRODUCT_H
#define COVEY_PLAN_PRODUCT_H

#include "src/job/options.h"

/* What `covey plan --matmul` prints. */
covey_status plan_product_describe(const covey_options *options, json_t **plan, covey_error *error);

#endif
