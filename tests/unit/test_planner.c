#include "coding/planner/planner.h"
#include "src/base/quantity.h"
#include "src/base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_WORKERS = 12, DRAWS = 40000 };

static const worker_times uniform = {WORKERS_UNIFORM, 1, 2, 0};
static const worker_times exponential = {WORKERS_EXPONENTIAL, 1, 1, 0};

static void assert_times(expected_times found, expected_times truth, double tolerance)
{
    assert_true(fabs(found.completion / truth.completion - 1) < tolerance);
    assert_true(fabs(found.machine / truth.machine - 1) < tolerance);
    assert_true(fabs(found.machine_uncancelled / truth.machine_uncancelled - 1) < tolerance);
}

static void closed_forms_give_the_exact_fractions(void **state)
{
    (void)state;
    assert_times(workers_any_of(uniform, 4, 6), (expected_times){15. / 7, 78. / 7, 12}, 1e-14);
    assert_times(workers_any_of(exponential, 4, 6), (expected_times){39. / 20, 10, 12}, 1e-14);
    assert_times(workers_any_of(uniform, 7, 10), (expected_times){25. / 11, 208. / 11, 20}, 1e-14);
    assert_times(workers_any_of(exponential, 7, 10), (expected_times){5281. / 2520, 17, 20}, 1e-14);
    double long_sum = 0;
    for (int i = 1000; i > 150; i--)
        long_sum += 1.0 / i;
    assert_times(workers_any_of(exponential, 850, 1000), (expected_times){1 + long_sum, 1850, 2000},
                 1e-13);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Each of `groups` groups of `size` workers stops when `needed` of them have finished. */
static expected_times simulate(worker_times law, size_t groups, size_t size, size_t needed)
{
    random_stream random = {groups * 100 + size};
    expected_times mean = {0};
    for (size_t draw = 0; draw < DRAWS; draw++) {
        double last = 0, times[MOST_WORKERS];
        for (size_t group = 0; group < groups; group++) {
            for (size_t i = 0; i < size; i++) {
                double u = random_uniform(&random);
                times[i] = law.least + law.spread * (law.law == WORKERS_UNIFORM ? u : -log(1 - u));
            }
            qsort(times, size, sizeof *times, ascending);
            last = fmax(last, times[needed - 1]);
            for (size_t i = 0; i < size; i++) {
                mean.machine += fmin(times[i], times[needed - 1]) / DRAWS;
                mean.machine_uncancelled += times[i] / DRAWS;
            }
        }
        mean.completion += last / DRAWS;
    }
    return mean;
}

static void closed_forms_match_simulation(void **state)
{
    (void)state;
    const worker_times laws[] = {uniform, {WORKERS_EXPONENTIAL, 0.5, 3, 0}};
    for (size_t i = 0; i < 2; i++) {
        for (size_t needed = 1; needed <= 9; needed += 4)
            assert_times(workers_any_of(laws[i], needed, 9), simulate(laws[i], 1, 9, needed), 0.01);
        assert_times(workers_replicated(laws[i], 4, 3), simulate(laws[i], 4, 3, 1), 0.01);
        double sorted[9];
        workers_expected_order(laws[i], 9, sorted);
        assert_float_equal(sorted[4], workers_any_of(laws[i], 5, 9).completion, 1e-6);
    }
}

static void pooled_work_adds_up_to_what_is_needed(void **state)
{
    (void)state;
    random_stream random = {5};
    for (size_t trial = 0; trial < 500; trial++) {
        size_t workers = 1 + random_below(&random, MOST_WORKERS);
        size_t needed = 1 + random_below(&random, workers);
        double times[MOST_WORKERS], shares = 0, busy = 0;
        for (size_t i = 0; i < workers; i++)
            times[i] = exp(3 * random_uniform(&random));
        qsort(times, workers, sizeof *times, ascending);
        expected_times all[MOST_WORKERS];
        workers_pooled(times, workers, all);
        expected_times pooled = all[needed - 1];
        for (size_t i = 0; i < workers; i++) {
            shares += fmin(1, pooled.completion / times[i]);
            busy += fmin(pooled.completion, times[i]);
        }
        assert_true(fabs(shares - (double)needed) < 1e-9 && fabs(busy - pooled.machine) < 1e-9);
        assert_true(pooled.completion <= times[needed - 1] * (1 + 1e-12));
    }
}

static plan_request usual_request(void)
{
    return (plan_request){
        .shape = {8192, 8192, 8192},
        .ranks = 16,
        .threads = 1,
        .tolerate = 1,
        .workers = USUAL_WORKERS,
        .rates = {50e9, 6e9, 8e9, 5e9, 5e9, 2e9, 2e9, 10e9, 2e9, 2e9, 5e-6, 0.005}};
}

static covey_status choose(plan_request request, plan_candidate *chosen, covey_error *error)
{
    buffer candidates = {0};
    assert_int_equal(plan_compare(&request, &candidates, NULL), COVEY_OK);
    covey_status status = plan_choose(&candidates, chosen, error);
    buffer_release(&candidates);
    return status;
}

static void healthy_ranks_get_no_code(void **state)
{
    (void)state;
    plan_request request = usual_request();
    plan_candidate chosen;
    for (request.ranks = 1; request.ranks <= 64; request.ranks *= 2) {
        request.tolerate = request.ranks > 1;
        assert_int_equal(choose(request, &chosen, NULL), COVEY_OK);
        assert_ptr_equal(chosen.kind, &code_none);
    }
}

static void small_products_and_mere_copies_get_no_code(void **state)
{
    (void)state;
    random_stream random = {9};
    for (size_t trial = 0; trial < 300; trial++) {
        plan_request request = usual_request();
        size_t largest = trial % 2 ? 300 : 30000;
        request.ranks = trial % 2 ? 2 + random_below(&random, 14) : 2;
        request.shape =
            (product_shape){1 + random_below(&random, largest), 1 + random_below(&random, largest),
                            1 + random_below(&random, largest)};
        request.rates.transferred_bytes = 1e7 * exp(6 * random_uniform(&random));
        plan_candidate chosen;
        assert_int_equal(choose(request, &chosen, NULL), COVEY_OK);
        assert_ptr_equal(chosen.kind, &code_none);
    }
}

static void erratic_ranks_with_slow_files_get_redundancy(void **state)
{
    (void)state;
    plan_request request = usual_request();
    plan_candidate chosen;
    request.workers = (worker_times){WORKERS_EXPONENTIAL, 1, 5, 0};
    request.rates.transferred_bytes = 50e6;
    assert_int_equal(choose(request, &chosen, NULL), COVEY_OK);
    assert_ptr_not_equal(chosen.kind, &code_none);
    assert_true(chosen.needed + request.tolerate <= request.ranks);
}

static double seconds_of(plan_request request)
{
    plan_candidate chosen;
    assert_int_equal(choose(request, &chosen, NULL), COVEY_OK);
    return chosen.as_run.completion;
}

static void no_plan_beats_the_cores_or_the_disk(void **state)
{
    (void)state;
    random_stream random = {11};
    for (size_t trial = 0; trial < 200; trial++) {
        plan_request request = usual_request();
        product_shape shape = {(size_t)1 << random_below(&random, 16),
                               (size_t)1 << random_below(&random, 16),
                               (size_t)1 << random_below(&random, 16)};
        request.shape = shape;
        request.ranks = 2 + random_below(&random, 40);
        request.cores = (double)(1 + random_below(&random, request.ranks));
        request.rates.flushed_bytes = 1e7 * exp(6 * random_uniform(&random));
        double entries = (double)(shape.rows * shape.columns), seconds = seconds_of(request);
        assert_true(seconds >=
                    2 * entries * (double)shape.inner / request.rates.flops / request.cores);
        assert_true(seconds >= 8 * entries / request.rates.flushed_bytes && isfinite(seconds));
    }
}

static void a_slow_rank_costs_its_share(void **state)
{
    (void)state;
    plan_request request = usual_request();
    assert_int_equal(workers_parse("slow:1,0,1", &request.workers, NULL), COVEY_OK);
    double healthy = seconds_of(request);
    assert_int_equal(workers_parse("slow:1,4,1000", &request.workers, NULL), COVEY_OK);
    double factor = seconds_of(request) / healthy; /* starting and flushing stay the same */
    assert_true(factor > 1.1 && factor <= 16.0 / 12);
    assert_times(workers_any_of(request.workers, 12, 16), (expected_times){1, 16, 4012}, 1e-14);
    assert_times(workers_any_of(request.workers, 13, 16), (expected_times){1000, 4012, 4012},
                 1e-14);
    assert_times(workers_replicated(request.workers, 3, 2), (expected_times){1000, 2004, 4002},
                 1e-14);
}

static void limits_are_kept_or_explained(void **state)
{
    (void)state;
    plan_request request = usual_request();
    plan_candidate chosen;
    covey_error error;
    request.memory_limit = 300 << 20;
    assert_int_equal(choose(request, &chosen, NULL), COVEY_OK);
    assert_true(chosen.memory <= request.memory_limit);
    request.machine_time_limit = 20; /* the products alone take 22 s */
    assert_int_equal(choose(request, &chosen, &error), COVEY_BAD_INPUT);
    assert_non_null(strstr(error.message, "least machine time"));
}

static void laws_sizes_and_times_are_read_as_typed(void **state)
{
    (void)state;
    worker_times law;
    assert_int_equal(workers_parse("exponential:2,4", &law, NULL), COVEY_OK);
    assert_true(law.law == WORKERS_EXPONENTIAL && law.least == 2 && law.spread == 0.25);
    assert_int_equal(workers_parse("uniform:1,3", &law, NULL), COVEY_OK);
    assert_true(law.law == WORKERS_UNIFORM && law.least == 1 && law.spread == 2);
    const char *wrong[] = {"uniform:3,1",
                           "exponential:1,0",
                           "normal:1,2",
                           "slow:1,2",
                           "slow:1,0.5,2",
                           "uniform:1,2 3",
                           "1:2:3:4",
                           "-5",
                           "1x",
                           "0",
                           ""};
    double value;
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_false(workers_parse(wrong[i], &law, NULL) == COVEY_OK ||
                     quantity_to_bytes(wrong[i], &value) || quantity_to_seconds(wrong[i], &value));

    assert_true(quantity_to_bytes("512M", &value) && value == 512 << 20);
    assert_true(quantity_to_bytes("1.5 gib", &value) && value == 3 << 29);
    const struct {
        const char *text;
        double seconds;
    } times[] = {{"90", 90},        {"1.5m", 90},   {"2h", 7200},      {"1:30", 90},
                 {"1:00:05", 3605}, {"1-2", 93600}, {"1-0:30", 88200}, {"0-0:0:7", 7}};
    for (size_t i = 0; i < sizeof times / sizeof *times; i++)
        assert_true(quantity_to_seconds(times[i].text, &value) && value == times[i].seconds);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(closed_forms_give_the_exact_fractions),
        cmocka_unit_test(closed_forms_match_simulation),
        cmocka_unit_test(pooled_work_adds_up_to_what_is_needed),
        cmocka_unit_test(healthy_ranks_get_no_code),
        cmocka_unit_test(small_products_and_mere_copies_get_no_code),
        cmocka_unit_test(erratic_ranks_with_slow_files_get_redundancy),
        cmocka_unit_test(no_plan_beats_the_cores_or_the_disk),
        cmocka_unit_test(a_slow_rank_costs_its_share),
        cmocka_unit_test(limits_are_kept_or_explained),
        cmocka_unit_test(laws_sizes_and_times_are_read_as_typed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
