/* The iterations of made-up programs must be counted, however their calls are cut into slices. */
#include "src/base/random.h"
#include "src/profile/iterations.h"

#include <stdlib.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

typedef struct {
    board shared;
    iteration_counter counter;
    double now, last_look, call_seconds;
    int64_t counted;
} program;

static void look(program *self)
{
    iteration_range range = iterations_advance(&self->counter, &self->shared, self->now);
    if (range.first != NO_ITERATION)
        self->counted = range.first + range.count;
    self->last_look = self->now;
}

/* Computes, and makes `turns` turns through the `length` signatures from `first` on. A higher
 * `first` follows a longer computation. */
static void loop(program *self, size_t first, size_t length, size_t turns)
{
    for (size_t i = 0; i < length * turns; i++) {
        uint16_t signature = (uint16_t)(first + i % length);
        self->shared.history[self->shared.history_count++ % HISTORY_CALLS] =
            (past_call){signature, i == 0 ? 5000 * (float)first : 1000};
        self->shared.occurrences[signature]++;
        self->now += self->call_seconds;
        if (self->now - self->last_look > 0.1)
            look(self);
    }
}

static int64_t finish(program *self)
{
    look(self);
    int64_t counted = self->counted;
    free(self);
    return counted;
}

/* As in molecular dynamics: two inner loops, of which the first gives way to other calls in some
 * steps, between the reading of an input and the printing of statistics. */
static void steps_are_counted_though_some_differ(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        random_stream draws = {seed};
        program *self = calloc(1, sizeof *self);
        size_t steps = 300 + random_below(&draws, 700), swaps = 1 + random_below(&draws, 8);
        size_t rebuild = 6 + random_below(&draws, 20);
        self->call_seconds = 0.0005 + 0.002 * random_uniform(&draws);
        loop(self, 100, 2, 30);
        for (size_t step = 1; step <= steps; step++) {
            loop(self, step % rebuild ? 10 : 20, step % rebuild ? 3 : 7, swaps);
            loop(self, 30, 3, swaps);
            loop(self, 40, 1, step % 50 ? 0 : 5);
        }
        loop(self, 200, 4, 12);
        int64_t counted = finish(self);
        if (counted != (int64_t)steps)
            fail_msg("seed %zu: %zu steps, not %zu", (size_t)seed, steps, (size_t)counted);
    }
}

static void loops_that_follow_one_another_add_up(void **state)
{
    (void)state;
    program *self = calloc(1, sizeof *self);
    self->call_seconds = 0.001;
    loop(self, 10, 5, 1000);
    loop(self, 20, 3, 2000);
    assert_int_equal(finish(self), 3000);
}

static void calls_without_a_pattern_have_no_iterations(void **state)
{
    (void)state;
    random_stream draws = {1};
    program *self = calloc(1, sizeof *self);
    self->call_seconds = 0.001;
    for (int call = 0; call < 10000; call++)
        loop(self, random_below(&draws, 50), 1, 1);
    assert_int_equal(finish(self), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_are_counted_though_some_differ),
        cmocka_unit_test(loops_that_follow_one_another_add_up),
        cmocka_unit_test(calls_without_a_pattern_have_no_iterations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
