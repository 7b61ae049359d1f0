#include "predictor/inference/mode_forecast.h"
#include "predictor/model/residual.h"
#include "src/base/random.h"
#include "src/base/sizes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { SAMPLES = 600, JOBS = 80 };

static double between(random_stream *random, double lowest, double highest)
{
    return lowest * pow(highest / lowest, random_uniform(random));
}

/* Targets are 1 or -1 by a coin's side where the input is 1, and 0 elsewhere. */
static void fit_coin_tosses(double shortfall_weight, double predicted[2])
{
    static double inputs[SAMPLES], targets[SAMPLES], misses[SAMPLES];
    static uint64_t groups[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++) {
        inputs[i] = (double)(i % 2);
        targets[i] = inputs[i] * (i % 4 == 1 ? 1 : -1);
        groups[i] = i / 4;
    }
    regression_rows rows = {SAMPLES, 1, inputs, targets, groups};
    arena memory = {0};
    residual fitted = {0};
    objective goal;
    assert_true(objective_parse("asymmetric", 0, &goal));
    goal.parameter = shortfall_weight;
    assert_int_equal(
        residual_fit(&rows, "gbt:trees=60,rate=0.1,leaves=3", goal, &memory, &fitted, misses, NULL),
        COVEY_OK);
    for (size_t i = 0; i < 2; i++)
        predicted[i] = residual_predict(&fitted, &inputs[i]);
    arena_release(&memory);
}

/* w (1 - p)^2 + (1 + p)^2 is least at p = (w - 1) / (w + 1). */
static void the_loss_leans_upwards_where_times_are_uncertain(void **state)
{
    (void)state;
    for (int weight = 1; weight <= 4; weight++) {
        double predicted[2];
        fit_coin_tosses(weight, predicted);
        assert_float_equal(predicted[0], 0, 0.01);
        assert_float_equal(predicted[1], (weight - 1.0) / (weight + 1.0), 0.01);
    }
}

static recorded_job random_job(random_stream *random)
{
    double products = between(random, 1e-7, 1e-4), rest = between(random, 1e-7, 1e-5);
    double folds = (double)(2 + random_below(random, 20));
    recorded_job job = {
        .work = {.rows = floor(between(random, 1e4, 1e7)),
                 .chunk_rows = 2048,
                 .row_seconds = {between(random, 1e-7, 1e-4), between(random, 1e-7, 1e-4), products,
                                 rest, 1e-7, 1e-7},
                 .sum_bytes = 8,
                 .output_bytes = 16,
                 .model_bytes = between(random, 1e5, 1e8),
                 .levels = 1,
                 .members = folds,
                 .folds = folds,
                 .heaviest_fold = between(random, 1 / folds, 0.9),
                 .wide = {2, 3e5}},
        .rank_count = 2 + random_below(random, RECORDED_RANK_LIMIT - 1),
        .tolerance = random_below(random, 2),
        .link = {between(random, 1e-5, 1e-2), between(random, 1e7, 1e10)}};
    for (size_t r = 0; r < job.rank_count; r++)
        job.ranks[r] = (node_speed){between(random, 0.5, 2), between(random, 0.5, 2),
                                    between(random, 0.5, 2), between(random, 0.1, 1), 1};
    return job;
}

static double estimate(const recorded_job *job, mode_kind mode)
{
    inference_cluster cluster = recorded_cluster(job);
    mode_parts parts = mode_estimate(mode, &job->work, &cluster);
    return mode_parts_seconds(&parts);
}

static double corrected(job_records records, const recorded_job *job, mode_kind mode)
{
    inference_cluster cluster = recorded_cluster(job);
    mode_forecast modes[MODE_COUNT];
    forecast_estimate_modes(&job->work, &cluster, modes);
    assert_int_equal(forecast_correct_modes(records, &job->work, &cluster, modes, NULL), COVEY_OK);
    return modes[mode].seconds;
}

static void estimates_grow_with_rows_and_with_slower_links(void **state)
{
    (void)state;
    random_stream random = {1};
    for (size_t trial = 0; trial < 2000; trial++) {
        recorded_job job = random_job(&random), longer = job, farther = job, silent = job;
        longer.work.rows *= 2;
        farther.link.bandwidth /= 10;
        silent.ranks[1].cores = 0;
        for (mode_kind mode = 0; mode < MODE_COUNT; mode++) {
            double seconds = estimate(&job, mode);
            assert_true(seconds > 0 && isfinite(estimate(&silent, mode)));
            assert_true(estimate(&longer, mode) > seconds);
            assert_true(estimate(&farther, mode) > seconds);
        }
    }
}

/* 10^7 rows of 10^-4 s each are 1000 s of a nominal core. */
static void a_new_kind_of_node_counts_by_the_work_that_the_model_does(void **state)
{
    (void)state;
    recorded_job job = {.work = {.rows = 1e7, .chunk_rows = 2048, .row_seconds.products = 1e-4},
                        .ranks = {{1, 1, 4, 1, 1}, {9, 9, 2, 0.5, 1}, {1, 1, 1, 0, 1}},
                        .rank_count = 3,
                        .link = LINK_NOMINAL};
    assert_float_equal(estimate(&job, MODE_DATA), 1000.0 / (4 + 1), 1);
    job.work.row_seconds = (row_cost){.sweeps = 1e-4};
    assert_float_equal(estimate(&job, MODE_DATA), 1000 / (1 + 4.5), 1);
}

static void dividing_pays_for_a_large_model_and_few_rows(void **state)
{
    (void)state;
    recorded_job job = {.work = {.rows = 1000,
                                 .chunk_rows = 2048,
                                 .row_seconds.descents = 1e-3,
                                 .model_bytes = 4e9,
                                 .levels = 1,
                                 .folds = 20,
                                 .heaviest_fold = 0.05},
                        .rank_count = RECORDED_RANK_LIMIT,
                        .link = LINK_NOMINAL};
    for (size_t r = 0; r < job.rank_count; r++)
        job.ranks[r] = node_speed_nominal(1);
    assert_true(2 * corrected(shipped_jobs(), &job, MODE_MODEL) <
                corrected(shipped_jobs(), &job, MODE_DATA));
}

static void records_teach_what_the_estimate_misses(void **state)
{
    (void)state;
    static const double factors[MODE_COUNT] = {1.3, 0.7, 2};
    static recorded_job jobs[JOBS];
    random_stream random = {2};
    for (size_t j = 0; j < JOBS; j++) {
        jobs[j] = random_job(&random);
        for (mode_kind mode = 0; mode < MODE_COUNT; mode++)
            jobs[j].seconds[mode] = factors[mode] * estimate(&jobs[j], mode);
    }
    for (size_t trial = 0; trial < 5; trial++) {
        recorded_job unseen = random_job(&random);
        for (mode_kind mode = 0; mode < MODE_COUNT; mode++)
            assert_float_equal(corrected((job_records){jobs, JOBS}, &unseen, mode) /
                                   estimate(&unseen, mode) / factors[mode],
                               1, 0.1);
    }
}

static mode_kind pick(double data, double model, double coded, size_t limit)
{
    mode_forecast modes[MODE_COUNT] = {{.seconds = data, .memory_bytes = 200},
                                       {.seconds = model, .memory_bytes = 100},
                                       {.seconds = coded, .memory_bytes = 300}};
    for (mode_kind mode = 0; mode < MODE_COUNT; mode++) {
        modes[mode].applies = modes[mode].seconds > 0;
        modes[mode].fits = modes[mode].memory_bytes <= limit;
    }
    return forecast_pick_mode(modes).mode;
}

static void the_fastest_mode_that_fits_is_picked_but_only_for_a_clear_gain(void **state)
{
    (void)state;
    assert_int_equal(pick(10, 12, 30, 300), MODE_DATA);
    assert_int_equal(pick(10, 8, 0, 300), MODE_MODEL);
    assert_int_equal(pick(10, 9.9, 0, 300), MODE_DATA);
    assert_int_equal(pick(0.02, 0.01, 0.01, 300), MODE_DATA);
    assert_int_equal(pick(10, 12, 9.5, 300), MODE_DATA);
    assert_int_equal(pick(10, 8, 7.7, 300), MODE_MODEL);
    assert_int_equal(pick(10, 12, 7, 300), MODE_CODED);
    assert_int_equal(pick(10, 12, 7, 299), MODE_DATA);
    assert_int_equal(pick(10, 50, 7, 199), MODE_MODEL);
    assert_int_equal(pick(10, 50, 7, 1), MODE_MODEL);
}

static double row_seconds(const char *spec, size_t folds, size_t bytes)
{
    column columns[4] = {0};
    model_member member = {.spec = spec, .fold_count = folds, .stored.size = bytes};
    covey_model model = {.levels = {{{columns, COUNT_OF(columns)}, objective_for(0)}},
                         .members = &member};
    member_cost cost = member_cost_of(&model, 0);
    return member_row_seconds(&cost);
}

static void a_member_costs_what_it_has_stored(void **state)
{
    (void)state;
    double stopped_early = row_seconds("gbt:trees=5000", 1, 100000);
    assert_float_equal(row_seconds("gbt:trees=5000", 1, 200000) / stopped_early, 2, 0.02);
    assert_float_equal(row_seconds("gbt:trees=5000", 5, 500000) / stopped_early, 5, 1e-6);
    assert_true(row_seconds("forest", 1, 1 << 28) < 3 * row_seconds("forest", 1, 1 << 24));
    assert_true(row_seconds("mlp:hidden=512x512", 1, 0) > row_seconds("mlp:hidden=64x64", 1, 0));
    assert_true(row_seconds("gbt:from_a_later_covey=1", 1, 0) > 0);
}

static void a_probe_finds_speeds_and_no_more_cores_than_threads(void **state)
{
    (void)state;
    node_speed speed;
    assert_int_equal(node_speed_measure(2, 0.005, &speed, NULL), COVEY_OK);
    assert_true(speed.threads == 2 && speed.cores > 0 && speed.cores <= 2);
    double product = speed.sweeps * speed.descents * speed.products;
    assert_true(product > 0 && isfinite(product));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_loss_leans_upwards_where_times_are_uncertain),
        cmocka_unit_test(estimates_grow_with_rows_and_with_slower_links),
        cmocka_unit_test(a_new_kind_of_node_counts_by_the_work_that_the_model_does),
        cmocka_unit_test(dividing_pays_for_a_large_model_and_few_rows),
        cmocka_unit_test(records_teach_what_the_estimate_misses),
        cmocka_unit_test(the_fastest_mode_that_fits_is_picked_but_only_for_a_clear_gain),
        cmocka_unit_test(a_member_costs_what_it_has_stored),
        cmocka_unit_test(a_probe_finds_speeds_and_no_more_cores_than_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
