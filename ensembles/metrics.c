#include "ensembles/metrics.h"

#include "ensembles/objectives/objective.h"
#include "src/base/json.h"
#include "src/base/order.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    int class;
    float weight;
} row_truth;

void metrics_add(metric_tally *tally, double truth, const double *predicted, double weight)
{
    tally->rows++;
    tally->weight += weight;
    if (tally->class_count > 0) {
        tally->log_loss -=
            weight * log(truth < 0 ? SMALLEST_PROBABILITY : predicted[(size_t)truth]);
        buffer_put(&tally->truths, &(row_truth){(int)truth, (float)weight}, 1, sizeof(row_truth));
        buffer_put(&tally->probabilities, predicted, tally->class_count, sizeof *predicted);
        return;
    }
    double gap = truth - tally->mean;
    tally->mean += weight * gap / tally->weight;
    tally->squared_deviation += weight * gap * (truth - tally->mean);
    tally->squared_error += weight * (*predicted - truth) * (*predicted - truth);
    tally->absolute_error += weight * fabs(*predicted - truth);
}

size_t metrics_decide(const double *probabilities, const double *factors, size_t class_count)
{
    size_t best = 0;
    for (size_t k = 1; k < class_count; k++)
        if (factors ? probabilities[k] * factors[k] > probabilities[best] * factors[best]
                    : probabilities[k] > probabilities[best])
            best = k;
    return best;
}

static double log_loss(const metric_tally *tally)
{
    return tally->log_loss / tally->weight;
}

static double root_mean_square(const metric_tally *tally)
{
    return sqrt(tally->squared_error / tally->weight);
}

static double mean_absolute(const metric_tally *tally)
{
    return tally->absolute_error / tally->weight;
}

static double variance_explained(const metric_tally *tally)
{
    return 1 - tally->squared_error / tally->squared_deviation;
}

static double accuracy(const class_outcome *classes, size_t count, double weight)
{
    double correct = 0;
    for (size_t k = 0; k < count; k++)
        correct += classes[k].correct;
    return correct / weight;
}

static double balanced_accuracy(const class_outcome *classes, size_t count, double weight)
{
    (void)weight;
    double total = 0, present = 0;
    for (size_t k = 0; k < count; k++) {
        total += classes[k].actual > 0 ? classes[k].correct / classes[k].actual : 0;
        present += classes[k].actual > 0;
    }
    return total / present;
}

/* Of the second of two classes, or the mean over those that occur or are decided on. */
static double f1(const class_outcome *classes, size_t count, double weight)
{
    (void)weight;
    double total = 0, present = 0;
    for (size_t k = count == 2; k < count; k++) {
        double both = classes[k].actual + classes[k].decided;
        total += both > 0 ? 2 * classes[k].correct / both : 0;
        present += both > 0;
    }
    return total / present;
}

/* The weights of the rows that tie with the one at `*next`, which moves past them. */
typedef struct {
    double positives, negatives;
} row_weights;

static row_weights take_ties(const ranked_row *rows, size_t count, size_t *next)
{
    row_weights tied = {0};
    size_t first = *next;
    do
        *(rows[*next].is_positive ? &tied.positives : &tied.negatives) += rows[*next].weight;
    while (++*next < count && rows[*next].probability == rows[first].probability);
    return tied;
}

/* The share of pairs of a positive and a negative row that are in order, a tie counting half. */
static double area_under_curve(const ranked_row *rows, size_t count)
{
    row_weights above = {0};
    double ordered_pairs = 0;
    for (size_t next = 0; next < count;) {
        row_weights tied = take_ties(rows, count, &next);
        ordered_pairs += tied.negatives * (above.positives + tied.positives / 2);
        above = (row_weights){above.positives + tied.positives, above.negatives + tied.negatives};
    }
    return ordered_pairs / (above.positives * above.negatives);
}

static double average_precision(const ranked_row *rows, size_t count)
{
    row_weights above = {0};
    double total = 0;
    for (size_t next = 0; next < count;) {
        row_weights tied = take_ties(rows, count, &next);
        above = (row_weights){above.positives + tied.positives, above.negatives + tied.negatives};
        total += tied.positives * above.positives / (above.positives + above.negatives);
    }
    return total / above.positives;
}

static const metric_kind kinds[] = {
    {"log_loss", true, false, .of_tally = log_loss},
    {"accuracy", true, true, .of_decisions = accuracy},
    {"balanced_accuracy", true, true, .of_decisions = balanced_accuracy},
    {"f1", true, true, .of_decisions = f1},
    {"auc", true, true, .of_ranking = area_under_curve},
    {"average_precision", true, true, .of_ranking = average_precision},
    {"rmse", false, false, .of_tally = root_mean_square},
    {"mae", false, false, .of_tally = mean_absolute},
    {"r2", false, true, .of_tally = variance_explained},
};

const metric_kind *metric_at(size_t index)
{
    return index < COUNT_OF(kinds) ? &kinds[index] : NULL;
}

const metric_kind *metric_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    return NULL;
}

void metrics_rank(const metric_tally *tally, size_t class, ranked_row *ranked)
{
    const row_truth *truths = BUFFER_ITEMS(&tally->truths, row_truth);
    const double *probabilities = BUFFER_ITEMS(&tally->probabilities, double);
    for (size_t row = 0; row < tally->rows; row++)
        ranked[row] = (ranked_row){probabilities[row * tally->class_count + class],
                                   truths[row].weight, truths[row].class == (int)class};
    qsort(ranked, tally->rows, sizeof *ranked, doubles_descending);
}

/* The second of two classes tells all. More are each ranked against the rest. */
static double mean_over_classes(const metric_kind *metric, const metric_tally *tally,
                                ranked_row *ranked)
{
    double total = 0, defined = 0;
    for (size_t k = tally->class_count == 2; k < tally->class_count; k++) {
        metrics_rank(tally, k, ranked);
        double value = metric->of_ranking(ranked, tally->rows);
        total += isnan(value) ? 0 : value;
        defined += !isnan(value);
    }
    return total / defined;
}

static size_t decision_of_row(const metric_tally *tally, const double *factors, size_t row)
{
    return metrics_decide(BUFFER_ITEMS(&tally->probabilities, double) + row * tally->class_count,
                          factors, tally->class_count);
}

static void count_outcomes(const metric_tally *tally, const double *factors, class_outcome *classes)
{
    for (size_t row = 0; row < tally->rows; row++) {
        row_truth truth = BUFFER_ITEMS(&tally->truths, row_truth)[row];
        size_t decided = decision_of_row(tally, factors, row);
        classes[decided].decided += truth.weight;
        classes[decided].correct += truth.class == (int)decided ? truth.weight : 0;
        if (truth.class >= 0)
            classes[truth.class].actual += truth.weight;
    }
}

static double measure_decisions(const metric_kind *metric, const metric_tally *tally,
                                const double *factors)
{
    class_outcome classes[CLASS_LIMIT] = {0};
    count_outcomes(tally, factors, classes);
    return metric->of_decisions(classes, tally->class_count, tally->weight);
}

static double measure(const metric_kind *metric, const metric_tally *tally, const double *factors,
                      ranked_row *ranked)
{
    if (metric->of_decisions)
        return measure_decisions(metric, tally, factors);
    return metric->of_ranking ? mean_over_classes(metric, tally, ranked) : metric->of_tally(tally);
}

/* Halfway between two rows. It starts with every row decided for the first class. */
static void choose_threshold(const metric_kind *metric, const metric_tally *tally,
                             ranked_row *ranked, double *factors)
{
    class_outcome classes[2] = {0};
    count_outcomes(tally, (double[]){1, 0}, classes);
    metrics_rank(tally, 1, ranked);
    double best = measure_decisions(metric, tally, NULL), threshold = 0.5;
    for (size_t next = 0; next < tally->rows;) {
        row_weights tied = take_ties(ranked, tally->rows, &next);
        classes[0].decided -= tied.positives + tied.negatives;
        classes[1].decided += tied.positives + tied.negatives;
        classes[0].correct -= tied.negatives;
        classes[1].correct += tied.positives;
        double value = metric->of_decisions(classes, 2, tally->weight);
        if (value > best + 1e-12) {
            best = value;
            threshold = (ranked[next - 1].probability +
                         (next < tally->rows ? ranked[next].probability : 0)) /
                        2;
        }
    }
    factors[0] = threshold;
    factors[1] = 1 - threshold;
}

/* A factor for each of many classes would overfit, so all are one power of their frequencies. */
static void choose_power(const metric_kind *metric, const metric_tally *tally, double *factors)
{
    enum { STEPS = 4 };
    class_outcome classes[CLASS_LIMIT] = {0};
    count_outcomes(tally, NULL, classes);
    double best = -INFINITY, tried[CLASS_LIMIT], row_weight = tally->weight / (double)tally->rows;
    for (size_t step = 0; step <= STEPS; step++) {
        for (size_t k = 0; k < tally->class_count; k++)
            tried[k] = pow(1 + classes[k].actual / row_weight, -(double)step / STEPS);
        double value = measure_decisions(metric, tally, tried);
        if (step == 0 || value > best) {
            best = value;
            memcpy(factors, tried, tally->class_count * sizeof *factors);
        }
    }
}

/* NULL without memory. */
static ranked_row *room_to_rank(const metric_tally *tally)
{
    if (tally->truths.failed || tally->probabilities.failed)
        return NULL;
    return calloc(BUFFER_COUNT(&tally->truths, row_truth) + 1, sizeof(ranked_row));
}

bool metric_loss(const metric_kind *metric, const metric_tally *tally, double *factors,
                 double *loss)
{
    ranked_row *ranked = room_to_rank(tally);
    if (!ranked)
        return false;
    if (metric->of_decisions && tally->class_count == 2)
        choose_threshold(metric, tally, ranked, factors);
    else if (metric->of_decisions)
        choose_power(metric, tally, factors);
    double value = measure(metric, tally, factors, ranked);
    *loss = metric->is_gain ? 1 - value : value;
    free(ranked);
    return true;
}

static json_t *list_confusion(const metric_tally *tally, const double *factors)
{
    size_t classes = tally->class_count;
    json_int_t *counts = calloc(classes * classes, sizeof *counts);
    for (size_t row = 0; counts && row < tally->rows; row++) {
        int truth = BUFFER_ITEMS(&tally->truths, row_truth)[row].class;
        if (truth >= 0)
            counts[(size_t)truth * classes + decision_of_row(tally, factors, row)]++;
    }
    json_t *matrix = counts ? json_array() : NULL;
    for (size_t truth = 0; counts && truth < classes; truth++) {
        json_t *decided = json_array();
        for (size_t k = 0; k < classes; k++)
            json_push(&decided, json_integer(counts[truth * classes + k]));
        json_push(&matrix, decided);
    }
    free(counts);
    return matrix;
}

json_t *metrics_report(const metric_tally *tally, const double *factors)
{
    ranked_row *ranked = room_to_rank(tally);
    json_t *report = ranked ? json_pack("{sI}", "rows", (json_int_t)tally->rows) : NULL;
    int failures = !report;
    for (const metric_kind *each = kinds; report && each < kinds + COUNT_OF(kinds); each++)
        if (each->of_classes == (tally->class_count > 0))
            failures += json_object_set_new(report, each->name,
                                            json_finite(measure(each, tally, factors, ranked)));
    if (report && tally->class_count > 0)
        failures += json_object_set_new(report, "confusion", list_confusion(tally, factors));
    free(ranked);
    if (failures == 0)
        return report;
    json_decref(report);
    return NULL;
}

void metrics_release(metric_tally *tally)
{
    buffer_release(&tally->truths);
    buffer_release(&tally->probabilities);
}
