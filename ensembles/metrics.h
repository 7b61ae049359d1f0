/* The scores that `covey eval` reports and that --metric chooses among, gathered a row at a time.
 */
#ifndef COVEY_ENSEMBLES_METRICS_H
#define COVEY_ENSEMBLES_METRICS_H

#include "src/base/buffer.h"

#include <jansson.h>

/* Set `class_count`, which is 0 for regression, and zero the rest. */
typedef struct {
    size_t class_count;
    uint64_t rows;
    double weight;

    double squared_error, absolute_error;
    double mean, squared_deviation; /* of the true values */

    double log_loss;
    buffer truths;        /* a class and a weight for each row */
    buffer probabilities; /* of double, for each class of each row */
} metric_tally;

/* `predicted` is a value, or the probability of every class. A `truth` of -1 is then a class that
 * the model doesn't know, and counts as a sure mistake. */
void metrics_add(metric_tally *tally, double truth, const double *predicted, double weight);

/* The class whose probability, times its factor, is greatest; the first of equals. `factors` may be
 * NULL, for all alike. */
size_t metrics_decide(const double *probabilities, const double *factors, size_t class_count);

typedef struct {
    double probability, weight; /* the first orders them */
    bool is_positive;
} ranked_row;

/* Fills one for each row, the most probable of that class first. */
void metrics_rank(const metric_tally *tally, size_t class, ranked_row *ranked);

/* Weights of rows, for each class. */
typedef struct {
    double actual, decided, correct;
} class_outcome;

typedef struct {
    const char *name;
    bool of_classes;
    bool is_gain; /* more is better, up to 1; other metrics of numbers are in the target's unit */

    /* It has one of these. NaN where the rows leave it undefined. */
    double (*of_tally)(const metric_tally *tally);
    double (*of_decisions)(const class_outcome *classes, size_t count, double weight);
    double (*of_ranking)(const ranked_row *rows, size_t count);
} metric_kind;

/* NULL past the last, or if there is none. */
const metric_kind *metric_at(size_t index);
const metric_kind *metric_named(const char *name);

/* Gives the metric, or 1 less a gain. One of decisions is at its best factors, which it writes for
 * each class. False without memory. */
bool metric_loss(const metric_kind *metric, const metric_tally *tally, double *factors,
                 double *loss);

/* "rows" and each metric that suits the tally, which is null where it is undefined; for classes
 * also "confusion", with a row for each true one. NULL without memory. */
json_t *metrics_report(const metric_tally *tally, const double *factors);

void metrics_release(metric_tally *tally);

#endif
