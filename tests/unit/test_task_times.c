/* Which tasks the page's plot shows. Their times are powers of two, each with a dot of its own. */
#include "src/base/random.h"
#include "src/telemetry/page/packing.h"
#include "src/telemetry/page/task_times.h"

#include <math.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROWS = 50, OUTLIER = 31, OCTAVES = 14, ALWAYS_KEPT = 2000 };

static size_t octave_of(size_t task, size_t axis)
{
    return random_derive(task, axis) % OCTAVES;
}

/* Row r is rank r, and has the tasks from r * `each` on. The last rows come first. */
static void expect_shown(size_t each, const buffer *tasks)
{
    rank_verdict ranks[ROWS] = {[OUTLIER].is_outlier = true};
    arena memory = {0};
    task_times times;
    assert_int_equal(task_times_open(&times, &(analysis){.ranks = ranks}, ROWS, &memory, NULL),
                     COVEY_OK);
    for (size_t i = 0; i < ROWS * each; i++) {
        size_t row = ROWS - 1 - i % ROWS, task = row * each + i / ROWS;
        span timed = span_unmeasured(PHASE_FIT);
        timed.rank = (uint32_t)row;
        timed.task = (int64_t)task;
        timed.predicted_seconds = exp2((double)octave_of(task, 0));
        timed.task_seconds = exp2((double)octave_of(task, 1));
        task_times_add(&times, row, &timed);
    }
    json_t *described = task_times_describe(&times);
    json_t *expected = pack_numbers(tasks, PRECISION_EXACT);
    assert_int_equal(json_integer_value(json_object_get(described, "count")), ROWS * each);
    assert_true(json_equal(json_object_get(json_object_get(described, "kept"), "task"), expected));
    json_decref(expected);
    json_decref(described);
    task_times_release(&times);
    arena_release(&memory);
}

static void few_tasks_are_all_shown(void **state)
{
    (void)state;
    buffer tasks = {0};
    for (size_t task = 0; task < ALWAYS_KEPT; task++)
        buffer_put_f64(&tasks, (double)task);
    expect_shown(ALWAYS_KEPT / ROWS, &tasks);
    buffer_release(&tasks);
}

static void of_many_each_row_shows_its_share_and_each_dot_its_first(void **state)
{
    (void)state;
    const size_t each = 300;
    bool is_taken[2][OCTAVES][OCTAVES] = {0};
    buffer tasks = {0};
    for (size_t task = 0; task < ROWS * each; task++) {
        bool *dot = &is_taken[task / each == OUTLIER][octave_of(task, 0)][octave_of(task, 1)];
        if (!*dot || task % each < ALWAYS_KEPT / ROWS)
            buffer_put_f64(&tasks, (double)task);
        *dot = true;
    }
    expect_shown(each, &tasks);
    buffer_release(&tasks);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_tasks_are_all_shown),
        cmocka_unit_test(of_many_each_row_shows_its_share_and_each_dot_its_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
