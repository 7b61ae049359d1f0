/* A learned correction that would rather say too much than too little: a linear trend, and then
 * gradient boosting on a squared error that weighs more where the target is above the prediction.
 */
#ifndef COVEY_PREDICTOR_INFERENCE_CAUTIOUS_H
#define COVEY_PREDICTOR_INFERENCE_CAUTIOUS_H

#include "predictor/model/residual.h"

enum { CAUTIOUS_ROUNDS = 24 };

/* A zeroed one predicts 0, as does one that had too few rows. */
typedef struct {
    ridge trend;
    problem posed;
    const tree_model *rounds[CAUTIOUS_ROUNDS];
    size_t round_count;
} cautious_model;

/* A prediction that is too low costs `shortfall_weight` times as much as one that is equally too
 * high. `*fitted` must stay in place, and lives in `memory`. */
covey_status cautious_fit(const regression_rows *rows, double shortfall_weight, arena *memory,
                          cautious_model *fitted, covey_error *error);

covey_status cautious_predict(const cautious_model *fitted, const double *inputs, double *predicted,
                              covey_error *error);

#endif
