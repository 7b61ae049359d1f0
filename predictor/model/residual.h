/* A learned correction: a linear trend, and boosted trees on what that leaves. */
#ifndef COVEY_PREDICTOR_MODEL_RESIDUAL_H
#define COVEY_PREDICTOR_MODEL_RESIDUAL_H

#include "predictor/model/ridge.h"
#include "predictor/model/small_fit.h"

enum { RESIDUAL_FEWEST_ROWS = 24 }; /* for trees */

/* A zeroed one predicts 0. */
typedef struct {
    ridge trend;
    problem posed;
    const tree_model *trees; /* NULL when there are too few rows for them */
} residual;

/* `misses` is as for ridge_fit(). `*fitted` must stay in place, and lives in `memory`. */
covey_status residual_fit(const regression_rows *rows, arena *memory, residual *fitted,
                          double *misses, covey_error *error);

double residual_predict(const residual *fitted, const double *inputs);

/* Writes what `trend` leaves of each target to `left`, and makes a frame for small_fit() that has
 * those as its targets. It takes at least RESIDUAL_FEWEST_ROWS rows. */
covey_status residual_frame(const regression_rows *rows, const ridge *trend, float *left,
                            arena *memory, problem *posed, labelled_frame *binned,
                            covey_error *error);

#endif
