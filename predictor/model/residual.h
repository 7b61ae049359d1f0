/* A learned correction: a linear trend, and boosted trees on what that leaves. */
#ifndef COVEY_PREDICTOR_MODEL_RESIDUAL_H
#define COVEY_PREDICTOR_MODEL_RESIDUAL_H

#include "ensembles/small_fit.h"
#include "predictor/model/ridge.h"

/* A zeroed one predicts 0. */
typedef struct {
    ridge trend;
    problem posed;
    const tree_model *trees; /* NULL when there are too few rows for them */
} residual;

/* The trees are those of the member `booster`, and learn by `goal`, which has no link. `misses` is
 * as for ridge_fit(). `*fitted` must stay in place, and lives in `memory`. */
covey_status residual_fit(const regression_rows *rows, const char *booster, objective goal,
                          arena *memory, residual *fitted, double *misses, covey_error *error);

double residual_predict(const residual *fitted, const double *inputs);

#endif
