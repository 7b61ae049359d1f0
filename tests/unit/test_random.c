/* Random streams. Models are reproducible only while these numbers never change. */
#include "src/base/random.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { DRAWS = 120000 };

static void the_stream_is_splitmix64(void **state)
{
    (void)state;
    random_stream stream = {0};
    assert_int_equal(random_next(&stream), 0xe220a8397b1dcdafU);
    assert_int_equal(random_next(&stream), 0x6e789e6aa1b965f4U);
    assert_int_equal(random_next(&stream), 0x06c45d188009454fU);
}

static void normal_draws_have_the_moments_of_a_gaussian(void **state)
{
    (void)state;
    random_stream stream = {random_derive(1, 2)};
    double mean = 0, variance = 0, kurtosis = 0;
    for (int i = 0; i < DRAWS; i++) {
        double x = random_normal(&stream);
        mean += x / DRAWS;
        variance += x * x / DRAWS;
        kurtosis += x * x * x * x / DRAWS;
    }
    assert_true(fabs(mean) < 0.015 && fabs(variance - 1) < 0.02 && fabs(kurtosis - 3) < 0.15);
}

static void a_shuffle_makes_every_order_equally_likely(void **state)
{
    (void)state;
    random_stream stream = {3};
    int seen[3][3] = {{0}};
    for (int i = 0; i < DRAWS; i++) {
        uint32_t items[] = {0, 1, 2};
        uint32_t first = random_draw(&stream, items, 3, 0);
        seen[first][random_draw(&stream, items, 3, 1)]++;
    }
    for (int first = 0; first < 3; first++)
        for (int step = 1; step < 3; step++)
            assert_in_range(seen[first][(first + step) % 3], DRAWS / 6 - 600, DRAWS / 6 + 600);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stream_is_splitmix64),
        cmocka_unit_test(normal_draws_have_the_moments_of_a_gaussian),
        cmocka_unit_test(a_shuffle_makes_every_order_equally_likely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
