/* Whether a target of whole numbers measures something, as counts and ratings do, or only names
 * classes. docs/training.md describes the method. */
#ifndef COVEY_ENSEMBLES_TARGET_ORDER_H
#define COVEY_ENSEMBLES_TARGET_ORDER_H

#include "ensembles/design.h"

/* `values` are the target's different ones, ascending: three at least. The design needs its columns
 * and features. `*task` is TASK_INFER where the table leaves it unclear. */
covey_status target_order_judge(const training_design *design, const prepared_table *table,
                                const double *values, size_t count, task_choice *task,
                                covey_error *error);

#endif
