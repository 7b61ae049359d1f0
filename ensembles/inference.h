/* Running a model on chunks of rows. Everything here is safe from several threads.
 *
 * Members add their weighted outputs to 64-bit fixed-point sums. Integer addition is exact, so the
 * members may be divided among ranks in any way and the predictions keep the same bits.
 */
#ifndef COVEY_ENSEMBLES_INFERENCE_H
#define COVEY_ENSEMBLES_INFERENCE_H

#include "ensembles/model.h"

/* The first cells of each row of a chunk are the model's features; any others are passed over. */
size_t inference_feature_count(const covey_model *model);

/* The `wanted` of source_read_as() that gives such chunks: the features, and then room for `extra`
 * more columns, all NULL. It lives in `memory`, and is NULL if that fails. */
const column **inference_columns(const covey_model *model, size_t extra, arena *memory);

/* Predictions for each row: the probability of every class, or the one value of a regression. */
size_t inference_width(const covey_model *model);

/* Fills inference_width() predictions for each row. `control` may be NULL. */
covey_status inference_predict(const covey_model *model, const chunk *rows, task_control *control,
                               double *predictions, covey_error *error);

/* The index of the most probable class among one row's predictions; the first of equals. */
size_t inference_best_class(const covey_model *model, const double *predictions);

/* Sums for each row. */
size_t inference_sum_width(const covey_model *model);

/* Adds the members whose flag in `chosen` is set, or all of them if that is NULL, to `sums`. */
covey_status inference_accumulate(const covey_model *model, const bool *chosen, const chunk *rows,
                                  task_control *control, int64_t *sums, covey_error *error);

/* Turns sums that hold every member once into predictions. */
void inference_finish(const covey_model *model, const int64_t *sums, size_t rows,
                      double *predictions);

#endif
