#include "src/base/random.h"
#include "src/telemetry/analysis/statistics.h"

#include <math.h>
#include <stdlib.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { MOST_ITEMS = 60 };

static int by_value(const void *a, const void *b)
{
    const weighted *first = a, *second = b;
    return (first->value > second->value) - (first->value < second->value);
}

static double quantile_by_sorting(weighted *items, size_t count, double share)
{
    qsort(items, count, sizeof *items, by_value);
    double total = 0, seen = 0;
    for (size_t i = 0; i < count; i++)
        total += items[i].weight;
    for (size_t i = 0; i < count; i++) {
        seen += items[i].weight;
        if (seen > share * total)
            return items[i].value;
    }
    return NAN;
}

static void selection_agrees_with_sorting(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        random_stream stream = {seed};
        weighted items[MOST_ITEMS];
        size_t count = 1 + random_below(&stream, MOST_ITEMS);
        for (size_t i = 0; i < count; i++) {
            items[i].value = (float)random_below(&stream, 1 + seed % 40);
            items[i].weight = (float)(1 + random_below(&stream, 9));
        }
        double share = (double)random_below(&stream, 16) / 16;
        double selected = quantile(items, count, share);
        assert_true(selected == quantile_by_sorting(items, count, share));
    }
    assert_true(isnan(quantile(NULL, 0, 0.5)));
}

static void jitter_measures_noise_and_ignores_slowdowns(void **state)
{
    (void)state;
    for (int tenths = 1; tenths <= 5; tenths++) {
        random_stream stream = {(uint64_t)tenths};
        jitter_tally tally = {0};
        double deviation = tenths / 10.0, previous = 1;
        for (size_t i = 0; i < 20000; i++) {
            double pace = (i / 100 % 2 ? 10 : 1) * exp(deviation * random_normal(&stream));
            jitter_add(&tally, (float)(pace / previous));
            previous = pace;
        }
        assert_true(fabs(jitter_deviation(&tally) / deviation - 1) < 0.1);
    }
}

static void noise_stays_under_its_ceiling(void **state)
{
    (void)state;
    enum { TRIALS = 20000, SPANS = 4 };
    random_stream stream = {1};
    double highest = 0, ceiling = noise_ceiling(0.3, SPANS, TRIALS);
    for (size_t trial = 0; trial < TRIALS; trial++) {
        double mean = 0;
        for (size_t i = 0; i < SPANS; i++)
            mean += exp(0.3 * random_normal(&stream)) / SPANS;
        highest = fmax(highest, mean);
    }
    assert_true(highest < ceiling && ceiling < 1.6 * highest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(selection_agrees_with_sorting),
        cmocka_unit_test(jitter_measures_noise_and_ignores_slowdowns),
        cmocka_unit_test(noise_stays_under_its_ceiling),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
