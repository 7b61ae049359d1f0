/* Simulated messages between two clocks whose true offset is known. */
#include "src/base/random.h"
#include "src/runtime/clock_fit.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef struct {
    double offset, drift;
    random_stream random;
    clock_fit fit;
} pair;

static double true_offset(const pair *self, double time)
{
    return self->offset + self->drift * time;
}

/* Mostly a few milliseconds, and now and then a second. */
static double delay(pair *self)
{
    return (random_uniform(&self->random) < 0.05 ? 1 : 5e-3) * random_uniform(&self->random);
}

/* An order every ten seconds, and an echo of it every second. Returns the last error. */
static double exchange(pair *self, int from, int until)
{
    clock_echo echo = {0};
    double error = 0;
    for (int second = from; second < until; second++) {
        if (second % 10 == 0) {
            double arrival = second + delay(self);
            echo = (clock_echo){.asked = second, .heard = arrival + true_offset(self, arrival)};
        }
        double sent = second + 1, now = sent + delay(self);
        echo.answered = sent + true_offset(self, sent);
        clock_fit_update(&self->fit, echo, now);
        error = fabs(self->fit.offset - true_offset(self, now));
        assert_true(error <= clock_fit_error(&self->fit) + CLOCK_DRIFT_LIMIT);
    }
    return error;
}

static void skew_and_drift_are_followed_for_an_hour(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 50; seed++) {
        pair self = {.random = {seed}};
        self.offset = 100 * random_normal(&self.random);
        self.drift = CLOCK_DRIFT_LIMIT * (random_uniform(&self.random) - 0.5);
        assert_true(exchange(&self, 0, 3600) < 0.01);
        assert_true(clock_fit_error(&self.fit) < 0.02);
    }
}

static void clocks_that_agree_are_left_alone(void **state)
{
    (void)state;
    pair self = {0};
    assert_true(exchange(&self, 0, 600) == 0);
}

static void a_clock_that_jumps_is_found_again(void **state)
{
    (void)state;
    for (int jump = -30; jump <= 30; jump += 60) {
        pair self = {0};
        exchange(&self, 0, 100);
        self.offset = jump;
        assert_true(exchange(&self, 100, 200) < 0.01);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(skew_and_drift_are_followed_for_an_hour),
        cmocka_unit_test(clocks_that_agree_are_left_alone),
        cmocka_unit_test(a_clock_that_jumps_is_found_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
