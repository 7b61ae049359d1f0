#include "predictor/schedule/scheduler.h"
#include "predictor/schedule/simulator.h"
#include "src/base/random.h"
#include "src/runtime/queue_policy.h"
#include "tests/support/sharded_job.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_TASKS = 400, MOST_RANKS = 12, STEPS = 200 };

typedef struct {
    task_estimate estimates[MOST_TASKS];
    simulated_task tasks[MOST_TASKS];
    simulated_rank ranks[MOST_RANKS];
    size_t task_count, rank_count;
    bool fifo, probed;
    scheduler *planner;
} trial;

static arena memory;

static trial on_ranks(size_t count)
{
    trial made = {.rank_count = count};
    for (size_t rank = 0; rank < count; rank++)
        made.ranks[rank] = steady_rank(1, 1);
    return made;
}

static void add_family(trial *job, size_t count, double predicted, double seconds)
{
    size_t family = job->task_count;
    for (; count > 0; count--, job->task_count++) {
        job->estimates[job->task_count] = (task_estimate){.seconds = predicted,
                                                          .low = predicted / 1.5,
                                                          .high = predicted * 1.5,
                                                          .steps = STEPS,
                                                          .family = family,
                                                          .kind = family % 3};
        job->tasks[job->task_count] = (simulated_task){seconds, STEPS};
    }
}

static double true_speed(void *user, int rank, cursor reply, size_t kind)
{
    (void)reply, (void)kind;
    return ((trial *)user)->ranks[rank].speed;
}

static pool_policy policy_for(trial *job)
{
    schedule_rules rules = {.tasks = job->estimates,
                            .task_count = job->task_count,
                            .ranks = job->rank_count,
                            .fifo = job->fifo,
                            .probed_speed = job->probed ? true_speed : NULL,
                            .user = job};
    assert_int_equal(scheduler_create(rules, &memory, &job->planner, NULL), COVEY_OK);
    return scheduler_policy(job->planner);
}

static simulated_job truth_of(const trial *job)
{
    return (simulated_job){job->tasks, job->task_count, job->ranks, job->rank_count};
}

static simulated_outcome run_with(const trial *job, pool_policy policy)
{
    simulated_job truth = truth_of(job);
    simulated_outcome outcome;
    assert_int_equal(simulate(&truth, policy, &outcome, NULL), COVEY_OK);
    return outcome;
}

static simulated_outcome run(trial *job)
{
    return run_with(job, policy_for(job));
}

static void assert_between(double value, double low, double high)
{
    if (!(value >= low && value <= high))
        fail_msg("%g is not between %g and %g", value, low, high);
}

static void the_simulator_agrees_with_schedules_worked_out_on_paper(void **state)
{
    (void)state;
    trial job = on_ranks(2);
    job.ranks[1] = (simulated_rank){.speed = 2, .slots = 1, .freezes = 1, .thaws = 1.5};
    add_family(&job, 3, 4, 4);
    pool_policy queue;
    assert_int_equal(queue_policy_create((queue_rules){.task_count = 3}, 2, &memory, &queue, NULL),
                     COVEY_OK);
    assert_between(run_with(&job, queue).makespan, 4.5, 4.5);
    simulated_job truth = truth_of(&job);
    assert_between(makespan_lower_bound(&truth), 4, 4);

    job.ranks[0].joins = job.ranks[1].joins = INFINITY;
    assert_true(isinf(run(&job).makespan));
}

static void the_longest_task_starts_first_but_for_fifo(void **state)
{
    (void)state;
    trial job = on_ranks(2);
    add_family(&job, 6, 1, 1);
    add_family(&job, 1, 6, 6);
    assert_between(run(&job).makespan, 6, 6);
    job.fifo = true;
    assert_between(run(&job).makespan, 9, 9);
}

static void a_result_corrects_its_family_and_the_work_left(void **state)
{
    (void)state;
    trial job = on_ranks(1);
    add_family(&job, 2, 10, 0);
    add_family(&job, 1, 8, 0);
    pool_policy policy = policy_for(&job);
    assert_true(isinf(scheduler_seconds_left(job.planner, 0)));
    policy.hear(policy.self, &(pool_news){.kind = NEWS_JOINED, .slots = 1});
    assert_between(scheduler_seconds_left(job.planner, 0), 27.99, 28.01);
    assert_int_equal(policy.next(policy.self, 0, 0), 0);
    policy.hear(policy.self,
                &(pool_news){.kind = NEWS_FINISHED, .now = 2, .seconds = 2, .steps = STEPS / 5});
    assert_between(scheduler_task_seconds(job.planner, 1), 2, 4);
    assert_between(scheduler_seconds_left(job.planner, 2), 9, 12);
    assert_int_equal(policy.next(policy.self, 0, 2), 2);
}

/* Each rank finishes one of three equal tasks, and rank 0 takes 20 times as long. */
static bool is_slow_after_one_late_task(double seconds)
{
    trial job = on_ranks(2);
    add_family(&job, 3, seconds, seconds);
    pool_policy policy = policy_for(&job);
    for (int rank = 1; rank >= 0; rank--) {
        policy.hear(policy.self, &(pool_news){.kind = NEWS_JOINED, .rank = rank, .slots = 1});
        double took = rank == 0 ? 20 * seconds : seconds;
        policy.hear(policy.self, &(pool_news){.kind = NEWS_FINISHED,
                                              .rank = rank,
                                              .task = policy.next(policy.self, rank, seconds),
                                              .now = seconds + took,
                                              .seconds = took,
                                              .steps = STEPS});
    }
    return pace_is_slow(policy.speeds, scheduler_rank_speed(job.planner, 0));
}

static void one_lost_time_slice_makes_no_rank_slow(void **state)
{
    (void)state;
    assert_false(is_slow_after_one_late_task(0.0003));
    assert_true(is_slow_after_one_late_task(0.03));
}

static trial mixed_job(void)
{
    trial job = on_ranks(4);
    add_family(&job, 1, 30, 33);
    add_family(&job, 5, 10, 9);
    add_family(&job, 10, 4, 5);
    add_family(&job, 20, 1, 1);
    return job;
}

/* The work is 148, so three ranks and a tenth need 47.7. */
static void a_slow_rank_costs_its_share_whether_or_not_its_probe_shows_it(void **state)
{
    (void)state;
    for (size_t variant = 0; variant < 8; variant++) {
        trial job = mixed_job();
        int slow = (int)variant % 4;
        job.ranks[slow].speed = 0.1;
        job.probed = variant >= 4;
        assert_between(run(&job).makespan, 47.7, 51);
        assert_between(scheduler_rank_speed(job.planner, slow) /
                           scheduler_rank_speed(job.planner, (slow + 1) % 4),
                       0.07, 0.16);
    }
}

static void a_frozen_ranks_tasks_move_under_either_order(void **state)
{
    (void)state;
    for (int fifo = 0; fifo < 2; fifo++) {
        trial job = mixed_job();
        job.fifo = fifo;
        job.ranks[0] = (simulated_rank){.speed = 1, .slots = 1, .freezes = 3, .thaws = INFINITY};
        simulated_outcome outcome = run(&job);
        assert_between(outcome.makespan, 49, 51);
        assert_int_equal(outcome.backups, 1);
    }
}

static void an_overdue_task_gets_one_backup(void **state)
{
    (void)state;
    trial job = on_ranks(4);
    add_family(&job, 1, 2, 40);
    job.tasks[0].steps *= 20;
    simulated_outcome outcome = run(&job);
    assert_between(outcome.makespan, 40, 40);
    assert_int_equal(outcome.backups, 1);
}

static void a_healthy_job_gets_no_backups_however_wrong_its_probes(void **state)
{
    (void)state;
    trial job = mixed_job();
    for (size_t rank = 0; rank < job.rank_count; rank++)
        job.ranks[rank].speed = 0.4;
    simulated_outcome outcome = run(&job);
    assert_between(outcome.makespan, 37 / 0.4, 38 / 0.4);
    assert_int_equal(outcome.backups, 0);
}

static simulated_rank random_rank(random_stream *stream)
{
    simulated_rank rank = steady_rank(exp(random_normal(stream)), 1 + random_below(stream, 3));
    size_t fate = random_below(stream, 6);
    if (fate == 0)
        rank.joins = INFINITY;
    else if (fate == 1)
        rank.joins = 10 * random_uniform(stream);
    else if (fate == 2)
        rank.speed = 1e-9; /* it answers, but gets nowhere */
    else if (fate < 5) {
        rank.freezes = 10 * random_uniform(stream);
        rank.thaws = fate == 3 ? INFINITY : rank.freezes + 10 * random_uniform(stream);
    }
    return rank;
}

static void one_sound_rank_is_enough_and_the_others_do_little_harm(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 60; seed++) {
        random_stream stream = {seed};
        trial job = on_ranks(1 + random_below(&stream, MOST_RANKS));
        size_t sound = random_below(&stream, job.rank_count);
        for (size_t rank = 0; rank < job.rank_count; rank++)
            if (rank != sound)
                job.ranks[rank] = random_rank(&stream);
        double alone = 0;
        for (size_t wanted = seed % 20 ? 1 + random_below(&stream, 30) : 300;
             job.task_count < wanted;) {
            double seconds = exp(random_normal(&stream));
            size_t folds = 1 + random_below(&stream, 5);
            add_family(&job, folds, seconds * exp(random_normal(&stream)), seconds);
            alone += seconds * (double)folds;
        }
        job.probed = seed % 2;
        simulated_job truth = truth_of(&job);
        assert_between(run(&job).makespan, 0.999 * makespan_lower_bound(&truth), 1.5 * alone + 30);
    }
}

static int release_memory(void **state)
{
    (void)state;
    arena_release(&memory);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_simulator_agrees_with_schedules_worked_out_on_paper),
        cmocka_unit_test(the_longest_task_starts_first_but_for_fifo),
        cmocka_unit_test(a_result_corrects_its_family_and_the_work_left),
        cmocka_unit_test(one_lost_time_slice_makes_no_rank_slow),
        cmocka_unit_test(a_slow_rank_costs_its_share_whether_or_not_its_probe_shows_it),
        cmocka_unit_test(a_frozen_ranks_tasks_move_under_either_order),
        cmocka_unit_test(an_overdue_task_gets_one_backup),
        cmocka_unit_test(a_healthy_job_gets_no_backups_however_wrong_its_probes),
        cmocka_unit_test(one_sound_rank_is_enough_and_the_others_do_little_harm),
    };
    return cmocka_run_group_tests(tests, NULL, release_memory);
}
