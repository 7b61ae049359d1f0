/* What a job would cost, without running it. Needs no MPI. */
#ifndef COVEY_PLAN_H
#define COVEY_PLAN_H

#include <covey/table.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Plans a job on as many ranks as the option "ranks" says: predicting `table` with the model file
 * that the option "predict" names, or else training on `table`, with the options of covey_train(),
 * or, if `table` is NULL, the product that the option "matmul" describes. It reads the table and
 * measures this machine, with a scratch file, and writes no output.
 * The caller owns the JSON object in `*plan` and frees it with covey_free(). */
COVEY_API covey_status covey_plan(const covey_table *table, const covey_options *options,
                                  char **plan, covey_error *error);

#ifdef __cplusplus
}
#endif
#endif
