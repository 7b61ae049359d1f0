/* The scores that `covey eval` reports, gathered a row at a time. */
#ifndef COVEY_ENSEMBLES_METRICS_H
#define COVEY_ENSEMBLES_METRICS_H

#include "src/base/buffer.h"

#include <jansson.h>

/* Set `class_count`, which is 0 for regression, and zero the rest. */
typedef struct {
    size_t class_count;
    uint64_t rows;

    double squared_error, absolute_error;
    double mean, squared_deviation; /* of the true values */

    double log_loss;
    uint64_t correct;
    buffer truths;        /* of int */
    buffer probabilities; /* of double: those that the AUC ranks, for each row */
} metric_tally;

void metrics_add_value(metric_tally *tally, double truth, double predicted);

/* A `truth` of -1 is a class that the model doesn't know, and counts as a sure mistake. */
void metrics_add_class(metric_tally *tally, int truth, size_t predicted,
                       const double *probabilities);

/* {"rows", "log_loss", "accuracy", "auc"} or {"rows", "rmse", "mae", "r2"}, in which a score that
 * these rows leave undefined is null. NULL without memory. */
json_t *metrics_report(const metric_tally *tally);

void metrics_release(metric_tally *tally);

#endif
