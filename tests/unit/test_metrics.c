#include "ensembles/metrics.h"
#include "src/base/json.h"
#include "src/base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static double score(const metric_tally *tally, const char *name)
{
    json_t *report = metrics_report(tally, NULL);
    assert_non_null(json_object_get(report, name));
    double value = json_number_or_nan(json_object_get(report, name));
    json_decref(report);
    return value;
}

static void regression_scores_match_hand_calculation(void **state)
{
    (void)state;
    const double offset = 1e9, truths[] = {1, 2, 3, 6}, predicted[] = {2, 2, 1, 7};
    metric_tally tally = {0};
    for (size_t row = 0; row < 4; row++)
        metrics_add(&tally, offset + truths[row], &(double){offset + predicted[row]}, 1);
    assert_true(score(&tally, "rows") == 4);
    assert_true(fabs(score(&tally, "rmse") - sqrt(1.5)) < 1e-12);
    assert_true(score(&tally, "mae") == 1);
    assert_true(fabs(score(&tally, "r2") - (1 - 6.0 / 14)) < 1e-6);
}

static void class_scores_match_hand_calculation(void **state)
{
    (void)state;
    metric_tally tally = {.class_count = 2};
    metrics_add(&tally, 0, (double[]){0.75, 0.25}, 1);
    metrics_add(&tally, 1, (double[]){0.75, 0.25}, 1);
    metrics_add(&tally, 1, (double[]){0.125, 0.875}, 1);
    assert_true(fabs(score(&tally, "log_loss") + log(0.75 * 0.25 * 0.875) / 3) < 1e-12);
    assert_true(score(&tally, "accuracy") == 2.0 / 3);
    assert_true(score(&tally, "auc") == 0.75);
    assert_true(score(&tally, "balanced_accuracy") == 0.75);
    assert_true(score(&tally, "f1") == 2.0 / 3);
    assert_true(fabs(score(&tally, "average_precision") - (1 + 2.0 / 3) / 2) < 1e-12);
    metrics_add(&tally, -1, (double[]){0.125, 0.875}, 1);
    assert_true(score(&tally, "accuracy") == 0.5);
    assert_true(score(&tally, "log_loss") > 4);
    metrics_release(&tally);
}

static void undefined_scores_are_null(void **state)
{
    (void)state;
    metric_tally classes = {.class_count = 2}, values = {0};
    metrics_add(&classes, 1, (double[]){0.25, 0.75}, 1);
    metrics_add(&values, 1, &(double){2}, 1);
    assert_true(isnan(score(&classes, "auc")));
    assert_true(isnan(score(&values, "r2")));
    metrics_release(&classes);
}

static void auc_equals_a_count_of_all_pairs(void **state)
{
    (void)state;
    enum { ROWS = 200, CLASSES = 4, PRESENT = 3 };
    random_stream random = {1};
    metric_tally tally = {.class_count = CLASSES};
    double probabilities[ROWS][CLASSES], total = 0;
    int truths[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        truths[row] = (int)random_below(&random, PRESENT);
        for (int k = 0; k < CLASSES; k++) /* coarse, so that there are ties */
            probabilities[row][k] = (double)(1 + random_below(&random, 8) + (k == truths[row])) / 9;
        metrics_add(&tally, truths[row], probabilities[row], 1);
    }
    for (int k = 0; k < PRESENT; k++) {
        double pairs = 0, ordered = 0;
        for (size_t a = 0; a < ROWS; a++) {
            for (size_t b = 0; truths[a] == k && b < ROWS; b++) {
                double gap = probabilities[a][k] - probabilities[b][k];
                pairs += truths[b] != k;
                ordered += truths[b] != k ? (gap > 0) + 0.5 * (gap == 0) : 0;
            }
        }
        total += ordered / pairs;
    }
    assert_true(fabs(score(&tally, "auc") - total / PRESENT) < 1e-12);
    metrics_release(&tally);
}

static void a_threshold_is_as_good_as_any_other(void **state)
{
    (void)state;
    enum { ROWS = 150, LEVELS = 40 };
    for (uint64_t seed = 0; seed < 20; seed++) {
        random_stream random = {seed};
        metric_tally tally = {.class_count = 2};
        for (size_t row = 0; row < ROWS; row++) {
            double second = (double)(1 + random_below(&random, LEVELS - 1)) / LEVELS;
            metrics_add(&tally, random_uniform(&random) < second * second,
                        (double[]){1 - second, second}, 1);
        }
        for (size_t i = 0; metric_at(i); i++) {
            double factors[2], loss, best = 0;
            if (!metric_at(i)->of_decisions)
                continue;
            for (size_t level = 0; level < LEVELS; level++) {
                double threshold = ((double)level + 0.5) / LEVELS;
                json_t *report = metrics_report(&tally, (double[]){threshold, 1 - threshold});
                best = fmax(best, json_number_value(json_object_get(report, metric_at(i)->name)));
                json_decref(report);
            }
            assert_true(metric_loss(metric_at(i), &tally, factors, &loss));
            assert_true(fabs(1 - loss - best) < 1e-9);
        }
        metrics_release(&tally);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regression_scores_match_hand_calculation),
        cmocka_unit_test(class_scores_match_hand_calculation),
        cmocka_unit_test(undefined_scores_are_null),
        cmocka_unit_test(a_threshold_is_as_good_as_any_other),
        cmocka_unit_test(auc_equals_a_count_of_all_pairs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
