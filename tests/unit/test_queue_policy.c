#include "src/runtime/queue_policy.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static arena memory;

static pool_policy policy_for(queue_rules rules)
{
    pool_policy policy;
    assert_int_equal(queue_policy_create(rules, 3, &memory, &policy, NULL), COVEY_OK);
    return policy;
}

static size_t next(pool_policy policy, int rank, double now)
{
    return policy.next(policy.self, rank, now);
}

static void finish(pool_policy policy, size_t task, double now)
{
    policy.hear(policy.self, &(pool_news){.kind = NEWS_FINISHED, .task = task, .now = now});
}

static void tasks_start_in_order_within_the_window(void **state)
{
    (void)state;
    pool_policy policy = policy_for((queue_rules){.task_count = 4, .window = 2});
    assert_int_equal(next(policy, 0, 0), 0);
    assert_int_equal(next(policy, 1, 0), 1);
    assert_int_equal(next(policy, 2, 0), NOTHING_TO_RUN);
    finish(policy, 1, 1);
    assert_int_equal(next(policy, 2, 1), NOTHING_TO_RUN);
    finish(policy, 0, 2);
    assert_int_equal(next(policy, 2, 2), 2);
    assert_int_equal(next(policy, 0, 2), 3);
    assert_int_equal(next(policy, 1, 3), NOTHING_TO_RUN);
}

static void a_silent_ranks_task_is_backed_up_once(void **state)
{
    (void)state;
    pool_policy policy = policy_for((queue_rules){.task_count = 1});
    assert_int_equal(next(policy, 1, 0), 0);
    policy.hear(policy.self, &(pool_news){.kind = NEWS_SILENT, .rank = 1});
    assert_int_equal(next(policy, 0, 1), 0);
    assert_int_equal(next(policy, 2, 1), NOTHING_TO_RUN);
}

static void a_late_task_is_backed_up_elsewhere(void **state)
{
    (void)state;
    pool_policy policy = policy_for((queue_rules){.task_count = 2});
    assert_int_equal(next(policy, 0, 0), 0);
    assert_int_equal(next(policy, 1, 0), 1);
    finish(policy, 0, 1);
    assert_int_equal(next(policy, 0, 2), NOTHING_TO_RUN);
    assert_int_equal(next(policy, 1, 4), NOTHING_TO_RUN);
    assert_int_equal(next(policy, 0, 4), 1);
}

static void a_rank_is_slow_by_its_own_times_or_by_being_backed_up(void **state)
{
    (void)state;
    pool_policy policy = policy_for((queue_rules){.task_count = 3});
    for (int rank = 0; rank < 3; rank++)
        assert_int_equal(next(policy, rank, 0), rank);
    pool_news heard_late = {.kind = NEWS_FINISHED, .rank = 1, .task = 1, .now = 1, .seconds = 0.1};
    policy.hear(policy.self, &heard_late);
    heard_late.task = (size_t)(heard_late.rank = 2);
    heard_late.now = 3;
    policy.hear(policy.self, &heard_late);
    assert_int_equal(next(policy, 1, 3), 0);
    assert_true(pace_speed(policy.speeds, 0) > 0);
    assert_true(pace_is_slow(policy.speeds, pace_speed(policy.speeds, 0)));
    assert_false(pace_is_slow(policy.speeds, pace_speed(policy.speeds, 2)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_start_in_order_within_the_window),
        cmocka_unit_test(a_silent_ranks_task_is_backed_up_once),
        cmocka_unit_test(a_late_task_is_backed_up_elsewhere),
        cmocka_unit_test(a_rank_is_slow_by_its_own_times_or_by_being_backed_up),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&memory);
    return failed;
}
