#include "ensembles/metrics.h"

#include "ensembles/objectives/objective.h"
#include "src/base/json.h"

#include <stdlib.h>

void metrics_add_value(metric_tally *tally, double truth, double predicted)
{
    double gap = truth - tally->mean;
    tally->rows++;
    tally->mean += gap / (double)tally->rows;
    tally->squared_deviation += gap * (truth - tally->mean);
    tally->squared_error += (predicted - truth) * (predicted - truth);
    tally->absolute_error += fabs(predicted - truth);
}

/* Of two classes, the second tells all. */
static size_t first_ranked_class(const metric_tally *tally)
{
    return tally->class_count == 2 ? 1 : 0;
}

void metrics_add_class(metric_tally *tally, int truth, size_t predicted,
                       const double *probabilities)
{
    size_t first = first_ranked_class(tally);
    tally->rows++;
    tally->correct += truth == (int)predicted;
    tally->log_loss -= log(truth < 0 ? SMALLEST_PROBABILITY : probabilities[truth]);
    buffer_put(&tally->truths, &truth, 1, sizeof truth);
    buffer_put(&tally->probabilities, probabilities + first, tally->class_count - first,
               sizeof *probabilities);
}

typedef struct {
    double probability;
    bool is_positive;
} ranked_row;

static int by_probability(const void *left, const void *right)
{
    const ranked_row *a = left, *b = right;
    return (a->probability > b->probability) - (a->probability < b->probability);
}

/* The share of pairs of a positive and a negative row that are in order, a tie counting half.
 * NaN if there is no such pair. */
static double area_under_curve(ranked_row *rows, size_t count)
{
    qsort(rows, count, sizeof *rows, by_probability);
    double positives = 0, negatives = 0, ordered_pairs = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        double tied_positives = 0;
        for (; end < count && rows[end].probability == rows[start].probability; end++)
            tied_positives += rows[end].is_positive;
        double tied_negatives = (double)(end - start) - tied_positives;
        ordered_pairs += tied_positives * (negatives + tied_negatives / 2);
        positives += tied_positives;
        negatives += tied_negatives;
    }
    return positives > 0 && negatives > 0 ? ordered_pairs / (positives * negatives) : NAN;
}

/* Each class against the rest, averaged over the classes that occur. */
static double mean_area(const metric_tally *tally, ranked_row *ranked)
{
    const double *probabilities = BUFFER_ITEMS(&tally->probabilities, double);
    const int *truths = BUFFER_ITEMS(&tally->truths, int);
    size_t first = first_ranked_class(tally), width = tally->class_count - first, defined = 0;
    double total = 0;
    for (size_t k = 0; k < width; k++) {
        for (size_t row = 0; row < tally->rows; row++)
            ranked[row] =
                (ranked_row){probabilities[row * width + k], truths[row] == (int)(first + k)};
        double area = area_under_curve(ranked, tally->rows);
        if (!isnan(area)) {
            total += area;
            defined++;
        }
    }
    return defined > 0 ? total / (double)defined : NAN;
}

static json_t *report_classes(const metric_tally *tally)
{
    if (tally->truths.failed || tally->probabilities.failed)
        return NULL;
    ranked_row *ranked = calloc(tally->rows + 1, sizeof *ranked);
    if (!ranked)
        return NULL;
    double rows = (double)tally->rows, auc = mean_area(tally, ranked);
    free(ranked);
    return json_pack("{sI so so so}", "rows", (json_int_t)tally->rows, "log_loss",
                     json_finite(tally->log_loss / rows), "accuracy",
                     json_finite((double)tally->correct / rows), "auc", json_finite(auc));
}

json_t *metrics_report(const metric_tally *tally)
{
    if (tally->class_count > 0)
        return report_classes(tally);
    double rows = (double)tally->rows;
    return json_pack("{sI so so so}", "rows", (json_int_t)tally->rows, "rmse",
                     json_finite(sqrt(tally->squared_error / rows)), "mae",
                     json_finite(tally->absolute_error / rows), "r2",
                     json_finite(1 - tally->squared_error / tally->squared_deviation));
}

void metrics_release(metric_tally *tally)
{
    buffer_release(&tally->truths);
    buffer_release(&tally->probabilities);
}
