/* Running a model on chunks of rows. Everything here is safe from several threads.
 *
 * Members add their weighted outputs to 64-bit fixed-point sums. Integer addition is exact, so the
 * members may be divided among ranks in any way and the predictions keep the same bits.
 */
#ifndef COVEY_ENSEMBLES_INFERENCE_H
#define COVEY_ENSEMBLES_INFERENCE_H

#include "ensembles/model.h"

/* The model's own features, without those that it generates. */
size_t inference_feature_count(const covey_model *model);

/* The cells that model_read_rows() gives a row. Any further ones in a chunk are passed over. */
size_t inference_cell_count(const covey_model *model);

/* Predictions for each row: the probability of every class; or the value of a regression, and then
 * each of its quantiles. */
size_t inference_width(const covey_model *model);

/* Fills inference_width() predictions for each row. `control` may be NULL. */
covey_status inference_predict(const covey_model *model, const chunk *rows, task_control *control,
                               double *predictions, covey_error *error);

/* The same without the heap, once the reserve is large enough. One thread uses that at a time. */
covey_status inference_predict_within(const covey_model *model, const chunk *rows,
                                      arena_reserve *reserve, double *predictions,
                                      covey_error *error);

/* The same for rows that are binned already, as inference_frame() gives them for level 0. */
covey_status inference_predict_binned(const covey_model *model, const frame *rows,
                                      task_control *control, double *predictions,
                                      covey_error *error);

/* The class that the model decides on, from one row's predictions. */
size_t inference_best_class(const covey_model *model, const double *predictions);

/* Sums for each row. */
size_t inference_sum_width(const covey_model *model);

/* The steps of inference_predict(), for callers that run the folds of members in several places.
 * A fold's `outputs` come from fold_predict(), and are at most inference_sum_width() for each row.
 */

/* The last that has a member with weight. Later ones are never run. */
size_t inference_last_level(const covey_model *model);

/* True unless the predictions are the same without the member. */
bool inference_needs(const covey_model *model, size_t member);

/* True when a later level that is needed takes the member's outputs. */
bool inference_feeds_on(const covey_model *model, size_t member);

/* The cells that the level before gives to each row of `level`; none for level 0. */
size_t inference_fed_width(const covey_model *model, size_t level);

/* What the members of `level` see: the features in `rows`, and then `fed`. */
covey_status inference_frame(const covey_model *model, size_t level, const chunk *rows,
                             const double *fed, arena *memory, frame *seen, covey_error *error);

/* Adds a fold to `sums`. Folds may come in any order. */
void inference_add_fold(const covey_model *model, size_t member, const float *outputs, size_t rows,
                        int64_t *sums);

/* Adds a fold to what the next level is `fed`, which starts at zero. This rounds, so each member's
 * folds must come in their own order. */
void inference_feed_fold(const covey_model *model, size_t member, const float *outputs, size_t rows,
                         double *fed);

/* Turns the weighted outputs at the end of a row of inference_width() into its predictions. */
void inference_finish_row(const covey_model *model, double *predicted);

/* Turns sums that hold every member once into predictions. */
void inference_finish(const covey_model *model, const int64_t *sums, size_t rows,
                      double *predictions);

#endif
