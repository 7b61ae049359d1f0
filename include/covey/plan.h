/* What a job would cost, without running it. Needs no MPI. */
#ifndef COVEY_PLAN_H
#define COVEY_PLAN_H

#include <covey/table.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Plans the matrix product that the option "matmul" describes, on as many ranks as the option
 * "ranks" says; `table` is then NULL. It measures this machine for a moment, with a scratch file.
 * The caller owns the JSON object in `*plan` and frees it with covey_free(). */
COVEY_API covey_status covey_plan(const covey_table *table, const covey_options *options,
                                  char **plan, covey_error *error);

#ifdef __cplusplus
}
#endif
#endif
