/* The two halves of covey_predictor_run(), for a caller who joins rows from several places. */
#ifndef COVEY_ENSEMBLES_ROW_PREDICTOR_H
#define COVEY_ENSEMBLES_ROW_PREDICTOR_H

#include "ensembles/inference.h"

#include <covey/predictor.h>

/* For rows that have just the model's features, in its order. */
covey_status predictor_create_in_order(const covey_model *model, covey_predictor **predictor,
                                       covey_error *error);

/* Fills inference_cell_count() `cells` from one row. Messages call it row `row` + 1 of `source`. */
covey_status predictor_read_row(covey_predictor *self, const covey_cell *given, const char *source,
                                size_t row, double *cells, covey_error *error);

covey_status predictor_predict(covey_predictor *self, const chunk *rows, double *predictions,
                               covey_error *error);

#endif
