/* The tasks that generate features: one screens a fold, and another makes one recipe's values. */
#ifndef COVEY_TRAIN_FEATURE_TASK_H
#define COVEY_TRAIN_FEATURE_TASK_H

#include "src/runtime/stage.h"
#include "src/train/training_data.h"

/* The result has a flag for each own feature that the fold drops, and then its further recipes, as
 * recipe_write() puts them. `seconds` may be infinite. */
void feature_order_screening(size_t fold, double seconds, buffer *order);

/* The values go to `offset` in the file, for the folds whose flag is set. The result is an entry of
 * a feature_set, which has learned from all rows. */
void feature_order_making(const feature_recipe *recipe, uint64_t offset, const bool *folds,
                          size_t fold_count, buffer *order);

/* Runs either order on any rank. `data->generated` has its layout, and no more. */
covey_status feature_task_run(training_data *data, const file *values, const task_call *call,
                              covey_error *error);

#endif
