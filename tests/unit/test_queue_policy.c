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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tasks_start_in_order_within_the_window),
        cmocka_unit_test(a_silent_ranks_task_is_backed_up_once),
        cmocka_unit_test(a_late_task_is_backed_up_elsewhere),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    arena_release(&memory);
    return failed;
}
