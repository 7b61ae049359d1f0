/* Trained ensembles. Nothing here needs MPI_Init, and a model may be used by several threads at
 * once. */
#ifndef COVEY_MODEL_H
#define COVEY_MODEL_H

#include <covey/table.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct covey_model covey_model;

/* Non-zero when `path` is marked as a Covey model, whether or not it is intact. */
COVEY_API int covey_is_model_file(const char *path);

/* Reads and checks a model file. The caller frees `*model` with covey_model_free(). */
COVEY_API covey_status covey_model_load(const char *path, covey_model **model, covey_error *error);

/* The file appears whole or not at all, and replaces no file but a model. It is no more readable
 * than the files that the model was loaded from or trained on. */
COVEY_API covey_status covey_model_save(const covey_model *model, const char *path,
                                        covey_error *error);

/* Writes the whole ensemble as one ONNX model, under the same rules, and replaces only an
 * earlier export. Unless `description` is NULL, it gets a JSON object that lists the inputs
 * and the classes, which the caller frees with covey_free(). */
COVEY_API covey_status covey_model_export_onnx(const covey_model *model, const char *path,
                                               char **description, covey_error *error);

/* Zero for a regression model. */
COVEY_API size_t covey_model_class_count(const covey_model *model);

/* Borrowed from the model. NULL when there is no such class. */
COVEY_API const char *covey_model_class_label(const covey_model *model, size_t index);

/* The class that the command would write for one row's probabilities. It is the most probable one,
 * unless training chose a threshold for its "metric". */
COVEY_API size_t covey_model_decide(const covey_model *model, const double *probabilities);

/* Zero unless the model was trained with "quantiles". They ascend, and are NaN past the last. */
COVEY_API size_t covey_model_quantile_count(const covey_model *model);
COVEY_API double covey_model_quantile(const covey_model *model, size_t index);

/* Predicts on the calling thread, or on as many as the option "threads" says, matching columns by
 * name. For each row in turn, `predictions` gets the probability of every class, or the value of a
 * regression and then its quantiles. `capacity` counts the doubles that it has room for, and
 * `*rows`, unless NULL, gets the number of rows predicted. */
COVEY_API covey_status covey_model_predict(const covey_model *model, const covey_table *table,
                                           const covey_options *options, double *predictions,
                                           size_t capacity, size_t *rows, covey_error *error);

/* The same for a table whose length is not known. */
COVEY_API covey_status covey_model_predict_to(const covey_model *model, const covey_table *table,
                                              const covey_options *options, covey_receiver receive,
                                              void *user, covey_error *error);

/* Likewise gives each row's Shapley values. A row has the index of the class that is explained (0
 * in a regression), the base, and a value for each feature of covey_model_describe(). The base and
 * the values add up to the prediction, or to that class's probability. It reads the options "class"
 * and "samples". `background` may be NULL, for the model's reference rows. */
COVEY_API covey_status covey_model_explain(const covey_model *model, const covey_table *table,
                                           const covey_table *background,
                                           const covey_options *options, covey_receiver receive,
                                           void *user, covey_error *error);

/* Scores the model on a table that has its target column. The caller owns the JSON object in
 * `*scores` and frees it with covey_free(). */
COVEY_API covey_status covey_model_evaluate(const covey_model *model, const covey_table *table,
                                            const covey_options *options, char **scores,
                                            covey_error *error);

/* The same, and unless `page` is NULL it writes an HTML page about the model there, under the rules
 * of covey_model_save(). */
COVEY_API covey_status covey_model_write_page(const covey_model *model, const covey_table *table,
                                              const covey_options *options, const char *page,
                                              char **scores, covey_error *error);

/* Describes the task, the members and the features' importances. The caller owns the JSON object in
 * `*description` and frees it with covey_free(). */
COVEY_API covey_status covey_model_describe(const covey_model *model, char **description,
                                            covey_error *error);

/* Accepts NULL. */
COVEY_API void covey_model_free(covey_model *model);

#ifdef __cplusplus
}
#endif
#endif
