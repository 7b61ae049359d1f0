/* Settling `--code auto`. */
#ifndef COVEY_MATMUL_CODE_CHOICE_H
#define COVEY_MATMUL_CODE_CHOICE_H

#include "coding/planner/planner.h"
#include "src/job/destination.h"

/* Set the shape, type, ranks, threads and tolerance of `request`; the rest comes from the options
 * and from measuring, with a scratch file of `files`. Release `candidates` in any case. */
covey_status code_choose(plan_request *request, const covey_options *options,
                         const destination *files, bool thorough, buffer *candidates,
                         plan_candidate *chosen, covey_error *error);

#endif
