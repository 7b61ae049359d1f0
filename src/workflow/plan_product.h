/* Planning a matrix product from the user's options. */
#ifndef COVEY_WORKFLOW_PLAN_PRODUCT_H
#define COVEY_WORKFLOW_PLAN_PRODUCT_H

#include "coding/planner/planner.h"
#include "src/workflow/destination.h"

/* What `--code auto` runs. Set the shape, type, ranks, threads and tolerance of `request`; the rest
 * comes from the options and from measuring, with a scratch file of `files`. */
covey_status plan_product_choose(plan_request request, const covey_options *options,
                                 const destination *files, plan_candidate *chosen,
                                 covey_error *error);

/* What `covey plan --matmul` prints. */
covey_status plan_product_describe(const covey_options *options, json_t **plan, covey_error *error);

#endif
