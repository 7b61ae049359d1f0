/* The task of seeded tables whose targets are whole numbers. */
#include "src/base/random.h"
#include "tests/support/designs.h"

#include <stdio.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROWS = 2000, FEATURES = 4, SEEDS = 5 };

/* Gives a row's target, and may shift its features, which start as noise. */
typedef int target_law(random_stream *stream, uint64_t seed, int size, double *x);

static int clusters(random_stream *stream, uint64_t seed, int size, double *x)
{
    size_t label = random_below(stream, (size_t)size);
    random_stream centre = {random_derive(seed, label)};
    for (size_t f = 0; f < FEATURES; f++)
        x[f] += 2 * random_normal(&centre);
    return (int)label;
}

static int ratings(random_stream *stream, uint64_t seed, int size, double *x)
{
    (void)seed;
    return 1 + (int)(size / (1 + exp(-x[0] - random_normal(stream))));
}

static int ratings_of_a_square(random_stream *stream, uint64_t seed, int size, double *x)
{
    return ratings(stream, seed, size, (double[]){3 * fabs(x[1]) - 2.4});
}

static int counts(random_stream *stream, uint64_t seed, int size, double *x)
{
    (void)seed;
    int count = -1;
    for (double left = size * exp(x[0] / 2) / 2; left > 0; count++)
        left += log(1 - random_uniform(stream));
    return count;
}

static int noise(random_stream *stream, uint64_t seed, int size, double *x)
{
    (void)seed, (void)x;
    return (int)random_below(stream, (size_t)size);
}

static task_choice inferred_task(target_law *law, int size, uint64_t seed)
{
    static char csv[ROWS * 64];
    char *end = stpcpy(csv, "a,b,c,d,y\n");
    random_stream stream = {seed};
    for (size_t row = 0; row < ROWS; row++) {
        double x[FEATURES];
        for (size_t f = 0; f < FEATURES; f++)
            x[f] = random_normal(&stream);
        int target = law(&stream, seed, size, x);
        end += sprintf(end, "%.4f,%.4f,%.4f,%.4f,%d\n", x[0], x[1], x[2], x[3], target);
    }
    design_fixture fixture = {0};
    task_choice task = TASK_INFER;
    if (fixture_design(&fixture, csv, seed % 2 ? ROWS : 300, (design_request){0}) == COVEY_OK)
        task = fixture.design.target.class_count > 0 ? TASK_CLASSIFY : TASK_REGRESS;
    else
        assert_non_null(strstr(fixture.error.message, "--task"));
    fixture_release(&fixture);
    return task;
}

static void the_table_decides_or_the_user_is_asked(void **state)
{
    (void)state;
    const struct {
        target_law *law;
        int size;
        task_choice task;
    } cases[] = {
        {clusters, 10, TASK_CLASSIFY},
        {clusters, 26, TASK_CLASSIFY},
        {clusters, 150, TASK_CLASSIFY},
        {ratings, 5, TASK_REGRESS},
        {ratings, 10, TASK_REGRESS},
        {ratings, 100, TASK_REGRESS},
        {ratings_of_a_square, 7, TASK_REGRESS},
        {counts, 1, TASK_REGRESS},
        {counts, 8, TASK_REGRESS},
        {ratings, 3, TASK_INFER},
        {noise, 5, TASK_INFER},
        {noise, 26, TASK_INFER},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (uint64_t seed = 0; seed < SEEDS; seed++)
            if (inferred_task(cases[i].law, cases[i].size, seed) != cases[i].task)
                fail_msg("case %zu has another task with seed %d", i, (int)seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_table_decides_or_the_user_is_asked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
