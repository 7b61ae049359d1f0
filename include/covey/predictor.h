/* Predicting a few rows at a time, again and again. Needs no MPI. */
#ifndef COVEY_PREDICTOR_H
#define COVEY_PREDICTOR_H

#include <covey/model.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A cell is its `text`, which is UTF-8 and read as a field of a CSV file would be. Where that is
 * NULL it is its `number`, which for a date is Unix seconds. NaN and "" are missing values. */
typedef struct covey_cell {
    double number;
    const char *text;
} covey_cell;

/* One thread uses a predictor at a time. Any number of them may share a model. */
typedef struct covey_predictor covey_predictor;

/* Prepares for rows that have a cell for each of `columns`, which are matched with the model's by
 * name. Those that the model doesn't use are passed over. Borrows only the model. The caller frees
 * `*predictor` with covey_predictor_free(). */
COVEY_API covey_status covey_predictor_create(const covey_model *model, const char *const *columns,
                                              size_t column_count, covey_predictor **predictor,
                                              covey_error *error);

/* The numbers that each row gets, which are those of covey_model_predict(). */
COVEY_API size_t covey_predictor_width(const covey_predictor *predictor);

/* `cells` and `predictions` hold row after row. It allocates nothing, but for the words of a column
 * of free text, and for an unknown level of over 255 characters. */
COVEY_API covey_status covey_predictor_run(covey_predictor *predictor, const covey_cell *cells,
                                           size_t rows, double *predictions, covey_error *error);

/* Accepts NULL. */
COVEY_API void covey_predictor_free(covey_predictor *predictor);

#ifdef __cplusplus
}
#endif
#endif
