/* Ridge regression on a few hundred rows, with its penalty chosen by leaving groups of rows out. */
#ifndef COVEY_PREDICTOR_MODEL_RIDGE_H
#define COVEY_PREDICTOR_MODEL_RIDGE_H

#include "predictor/model/example.h"

typedef struct {
    size_t count, width;
    const double *inputs; /* row after row */
    const double *targets;
    const uint64_t *groups;
} regression_rows;

typedef struct {
    size_t width;
    double lowest[INPUT_LIMIT], highest[INPUT_LIMIT], means[INPUT_LIMIT], scales[INPUT_LIMIT];
    double weights[INPUT_LIMIT + 1]; /* the constant first */
} ridge;

/* `misses` gets each row's target less what a fit without its group predicts. */
covey_status ridge_fit(const regression_rows *rows, ridge *fitted, double *misses,
                       covey_error *error);

/* Inputs count only as far as the rows' went, so that a strange table gets no wild answer. */
double ridge_predict(const ridge *fitted, const double *inputs);

#endif
