/* Where the scheduler puts the tasks of many shards, and what the ranks' caches read as a result.
 */
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "tests/support/sharded_job.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST_TASKS = 2000, MOST_RANKS = 16, STEPS = 200 };

static const double MEMBER_SECONDS[] = {1, 8, 2, 1, 4, 2, 1, 1};
static const char *const NODES[] = {"n0", "n1", "n2", "n3"};

static task_estimate estimates[MOST_TASKS];
static simulated_task tasks[MOST_TASKS];
static simulated_rank ranks[MOST_RANKS];

static void add_task(sharded_job *job, size_t shard, size_t family, double seconds)
{
    size_t task = job->truth.task_count++;
    estimates[task] = (task_estimate){.seconds = seconds,
                                      .low = seconds / 1.5,
                                      .high = seconds * 1.5,
                                      .steps = STEPS,
                                      .family = family,
                                      .shard = shard};
    tasks[task] = (simulated_task){seconds, STEPS};
}

/* Each shard has 20 s of work. */
static sharded_job job_of(size_t shards, size_t rank_count, size_t capacity)
{
    sharded_job job = {{tasks, 0, ranks, rank_count}, estimates, shards, capacity, false};
    for (size_t rank = 0; rank < rank_count; rank++)
        ranks[rank] = steady_rank(1, 1);
    for (size_t shard = 0; shard < shards; shard++)
        for (size_t member = 0; member < COUNT_OF(MEMBER_SECONDS); member++)
            add_task(&job, shard, member, MEMBER_SECONDS[member]);
    return job;
}

static sharded_outcome run(const sharded_job *job)
{
    sharded_outcome outcome;
    assert_int_equal(sharded_job_run(job, &outcome, NULL), COVEY_OK);
    assert_int_equal(outcome.traffic.hits + outcome.traffic.misses,
                     job->truth.task_count + outcome.schedule.backups);
    return outcome;
}

static void each_shard_is_read_once_and_all_but_a_ranks_first_are_prefetched(void **state)
{
    (void)state;
    for (size_t capacity = 1; capacity <= 2; capacity++) {
        sharded_job job = job_of(24, 4, capacity);
        sharded_outcome outcome = run(&job);
        assert_int_equal(outcome.traffic.bytes_read, 24);
        assert_int_equal(outcome.traffic.misses, capacity == 1 ? 24 : 4);
        assert_true(outcome.schedule.makespan == 120);
    }
}

static void fifo_prefetches_nothing_and_brings_each_shard_to_most_ranks(void **state)
{
    (void)state;
    sharded_job job = job_of(24, 4, 2);
    job.fifo = true;
    sharded_outcome outcome = run(&job);
    assert_int_equal(outcome.traffic.bytes_read, outcome.traffic.misses);
    assert_int_equal(outcome.traffic.bytes_read, outcome.node_visits);
    assert_in_range(outcome.traffic.bytes_read, 3 * 24, 4 * 24);
}

static void ranks_of_a_node_share_shards_and_nodes_do_not(void **state)
{
    (void)state;
    sharded_job job = job_of(32, 16, 2);
    for (size_t rank = 0; rank < 16; rank++)
        ranks[rank].node = NODES[rank / 4];
    sharded_outcome outcome = run(&job);
    assert_in_range(outcome.node_visits, 32, 40);
    assert_true(outcome.traffic.bytes_read > 2 * 32);
    assert_true(outcome.schedule.makespan <= 42);
}

static void an_urgent_task_does_not_wait_for_its_shards_turn(void **state)
{
    (void)state;
    sharded_job job = job_of(0, 2, 2);
    job.shard_count = 4;
    for (size_t task = 0; task < 150; task++)
        add_task(&job, task / 50, 0, 1);
    add_task(&job, 3, 1, 45);
    assert_true(run(&job).schedule.makespan == 98);
}

static void a_frozen_ranks_shards_go_to_the_others(void **state)
{
    (void)state;
    sharded_job job = job_of(12, 4, 2);
    ranks[1].freezes = 11;
    ranks[1].thaws = INFINITY;
    sharded_outcome outcome = run(&job);
    assert_int_equal(outcome.schedule.backups, 1);
    assert_true(outcome.schedule.makespan <= 80); /* three ranks need 77 for the rest */
    assert_in_range(outcome.traffic.bytes_read, 13, 20);
}

/* Any schedule that leaves no rank idle ends within its longest task of the lower bound. */
static void random_jobs_end_near_the_bound_and_read_less_than_under_fifo(void **state)
{
    (void)state;
    double excess = 0;
    enum { JOBS = 40 };
    for (uint64_t seed = 0; seed < JOBS; seed++) {
        random_stream stream = {seed};
        sharded_job job = job_of(0, 2 + random_below(&stream, 7), 1 + random_below(&stream, 3));
        job.shard_count = job.truth.rank_count * 2 + random_below(&stream, 20);
        double seconds[12], longest = 0;
        for (size_t member = 0; member < COUNT_OF(seconds); member++) {
            seconds[member] = exp(random_normal(&stream));
            longest = fmax(longest, seconds[member]);
        }
        for (size_t shard = 0; shard < job.shard_count; shard++)
            for (size_t member = 0; member < COUNT_OF(seconds); member++)
                add_task(&job, shard, member, seconds[member]);
        sharded_outcome placed = run(&job);
        double bound = makespan_lower_bound(&job.truth);
        assert_true(placed.schedule.makespan <= bound + longest);
        excess += placed.schedule.makespan / bound - 1;
        job.fifo = true;
        assert_true(placed.traffic.bytes_read < run(&job).traffic.bytes_read);
    }
    assert_true(excess / JOBS < 0.02);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_shard_is_read_once_and_all_but_a_ranks_first_are_prefetched),
        cmocka_unit_test(fifo_prefetches_nothing_and_brings_each_shard_to_most_ranks),
        cmocka_unit_test(ranks_of_a_node_share_shards_and_nodes_do_not),
        cmocka_unit_test(an_urgent_task_does_not_wait_for_its_shards_turn),
        cmocka_unit_test(a_frozen_ranks_shards_go_to_the_others),
        cmocka_unit_test(random_jobs_end_near_the_bound_and_read_less_than_under_fifo),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
