/* Replays measured task times through the scheduler, on simulated ranks.
 *
 *     bench/replay SUMMARY.json...      each is the output of `covey train --json`
 *
 * Exits with status 1 if the scheduler misses a target. docs/benchmarks.md has the figures.
 */
#include "predictor/schedule/scheduler.h"
#include "predictor/schedule/simulator.h"
#include "src/base/clock.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/runtime/queue_policy.h"
#include "tests/support/sharded_job.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KIND_LIMIT = 32, DRAWS = 2, STEPS = 100, LARGE_TASKS = 100000, LARGE_RANKS = 10000 };
static const size_t RANK_COUNTS[] = {4, 16, 64, 256, 1024}, TASKS_PER_RANK[] = {2, 4, 8, 16};
static const double MOST_EXCESS = 1.05, MOST_SECONDS = 5;

enum { CACHED_SHARDS = 2, LARGE_SHARDS = 2500 };
static const struct {
    size_t ranks, shards;
} SHARDED_JOBS[] = {{2, 21}, {4, 6}, {4, 21}, {8, 42}, {16, 6}, {16, 100}, {64, 100}};

typedef struct {
    arena memory;
    task_estimate *estimates;
    simulated_task *tasks;
    simulated_job job;
} replay;

static _Noreturn void give_up(const char *place, const char *cause)
{
    fprintf(stderr, "replay: %s: %s\n", place, cause);
    exit(2);
}

static double number_in(const json_t *tasks, size_t index, const char *key)
{
    return json_number_value(json_object_get(json_array_get(tasks, index), key));
}

static size_t kind_of(const json_t *tasks, size_t index)
{
    static const char *known[KIND_LIMIT];
    const char *name = json_string_value(json_object_get(json_array_get(tasks, index), "kind"));
    size_t kind = 0;
    while (name && kind + 1 < KIND_LIMIT && known[kind] && strcmp(known[kind], name) != 0)
        kind++;
    known[kind] = name ? name : known[kind];
    return kind;
}

/* Every step takes its predicted time, so heartbeats don't give a task's true length away. */
static void add_task(replay *made, const json_t *tasks, size_t index, size_t family)
{
    double predicted = number_in(tasks, index, "predicted_seconds");
    double seconds = number_in(tasks, index, "seconds");
    size_t task = made->job.task_count++;
    made->estimates[task] = (task_estimate){
        .seconds = predicted, .steps = STEPS, .family = family, .kind = kind_of(tasks, index)};
    made->tasks[task] = (simulated_task){seconds, ceil(STEPS * seconds / predicted)};
}

static replay empty_replay(size_t task_count, size_t rank_count)
{
    replay made = {0};
    simulated_rank *ranks = ARENA_ARRAY(&made.memory, simulated_rank, rank_count);
    made.estimates = ARENA_ARRAY(&made.memory, task_estimate, task_count);
    made.tasks = ARENA_ARRAY(&made.memory, simulated_task, task_count);
    if (made.memory.failed)
        give_up("the replay", "out of memory");
    for (size_t rank = 0; rank < rank_count; rank++)
        ranks[rank] = steady_rank(1, 1);
    made.job = (simulated_job){made.tasks, 0, ranks, rank_count};
    return made;
}

static replay as_measured(const json_t *tasks, size_t ranks)
{
    replay made = empty_replay(json_array_size(tasks), ranks);
    for (size_t i = 0; i < json_array_size(tasks); i++)
        add_task(&made, tasks, i, (size_t)number_in(tasks, i, "member"));
    return made;
}

/* Draws whole members, with replacement. Each draw is a family that the scheduler has not seen. */
static replay resampled(const json_t *tasks, size_t count, size_t ranks, random_stream *stream)
{
    replay made = empty_replay(count, ranks);
    size_t measured = json_array_size(tasks);
    for (size_t family = 0; made.job.task_count < count; family++) {
        double member = number_in(tasks, random_below(stream, measured), "member");
        for (size_t i = 0; i < measured && made.job.task_count < count; i++)
            if (number_in(tasks, i, "member") == member)
                add_task(&made, tasks, i, family);
    }
    return made;
}

static double makespan_of(const replay *played, pool_policy policy)
{
    simulated_outcome outcome;
    covey_error error;
    if (simulate(&played->job, policy, &outcome, &error) != COVEY_OK)
        give_up("the simulator", error.message);
    return outcome.makespan;
}

static double scheduled(replay *played, bool fifo)
{
    schedule_rules rules = {.tasks = played->estimates,
                            .task_count = played->job.task_count,
                            .ranks = played->job.rank_count,
                            .fifo = fifo};
    scheduler *planner;
    covey_error error;
    if (scheduler_create(rules, &played->memory, &planner, &error) != COVEY_OK)
        give_up("the scheduler", error.message);
    return makespan_of(played, scheduler_policy(planner));
}

static int longer_first(const void *left, const void *right)
{
    double a = ((const simulated_task *)left)->seconds,
           b = ((const simulated_task *)right)->seconds;
    return (a < b) - (a > b);
}

/* A plain queue, so that the yardstick shares no code with the scheduler. Reorders the tasks. */
static double longest_first_with_true_times(replay *played)
{
    qsort(played->tasks, played->job.task_count, sizeof *played->tasks, longer_first);
    pool_policy queue;
    covey_error error;
    if (queue_policy_create((queue_rules){.task_count = played->job.task_count},
                            played->job.rank_count, &played->memory, &queue, &error) != COVEY_OK)
        give_up("the queue", error.message);
    return makespan_of(played, queue);
}

/* Sums of makespans over that of longest-first with the true times. */
typedef struct {
    double jobs, scheduler, worst, fifo, bound;
} tally;

static void score(replay played, tally *row, tally *all)
{
    double ours = scheduled(&played, false), fifo = scheduled(&played, true);
    double yardstick = longest_first_with_true_times(&played);
    tally *sums[] = {row, all};
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        sums[i]->jobs++;
        sums[i]->scheduler += ours / yardstick;
        sums[i]->worst = fmax(sums[i]->worst, ours / yardstick);
        sums[i]->fifo += fifo / yardstick;
        sums[i]->bound += makespan_lower_bound(&played.job) / yardstick;
    }
    arena_release(&played.memory);
}

static void show(const tally *sum)
{
    printf(" | %.0f | %.3f | %.3f | %.3f | %.3f |\n", sum->jobs, sum->scheduler / sum->jobs,
           sum->worst, sum->fifo / sum->jobs, sum->bound / sum->jobs);
}

static double compare_makespans(const json_t *runs, random_stream *stream)
{
    tally all = {0}, row = {0};
    printf("| Ranks | Jobs | Scheduler | Its worst | fifo | Lower bound |\n"
           "|---|---|---|---|---|---|\n| %zu, as measured",
           RANK_COUNTS[0]);
    for (size_t run = 0; run < json_array_size(runs); run++)
        score(as_measured(json_array_get(runs, run), RANK_COUNTS[0]), &row, &all);
    show(&row);
    for (size_t i = 0; i < COUNT_OF(RANK_COUNTS); i++) {
        size_t ranks = RANK_COUNTS[i];
        row = (tally){0};
        for (size_t run = 0; run < json_array_size(runs); run++)
            for (size_t job = 0; job < DRAWS * COUNT_OF(TASKS_PER_RANK); job++)
                score(resampled(json_array_get(runs, run), TASKS_PER_RANK[job / DRAWS] * ranks,
                                ranks, stream),
                      &row, &all);
        printf("| %zu", ranks);
        show(&row);
    }
    printf("| All");
    show(&all);
    return all.scheduler / all.jobs;
}

/* Every shard gets the measured tasks, each within a tenth or so of its measured time. */
static replay on_shards(const json_t *tasks, size_t ranks, size_t shards, bool by_member)
{
    size_t measured = json_array_size(tasks);
    replay made = empty_replay(measured * shards, ranks);
    for (size_t task = 0; task < measured * shards; task++) {
        size_t shard = by_member ? task % shards : task / measured;
        size_t index = by_member ? task / shards : task % measured;
        add_task(&made, tasks, index, (size_t)number_in(tasks, index, "member"));
        made.estimates[task].shard = shard;
        double factor = exp(0.1 * random_normal(&(random_stream){random_derive(shard, index)}));
        made.tasks[task].seconds *= factor;
        made.tasks[task].steps = ceil(made.tasks[task].steps * factor);
    }
    return made;
}

/* Prints the means over the runs of the reads for each shard, and of the makespan. */
static double show_sharded(const json_t *runs, size_t ranks, size_t shards, bool fifo,
                           bool by_member)
{
    double count = (double)json_array_size(runs), reads = 0, makespan = 0;
    for (size_t run = 0; run < json_array_size(runs); run++) {
        replay played = on_shards(json_array_get(runs, run), ranks, shards, by_member);
        sharded_job job = {played.job, played.estimates, shards, CACHED_SHARDS, fifo};
        sharded_outcome outcome;
        covey_error error;
        if (sharded_job_run(&job, &outcome, &error) != COVEY_OK)
            give_up("the simulator", error.message);
        reads += (double)outcome.traffic.bytes_read / (double)shards;
        makespan += outcome.schedule.makespan / longest_first_with_true_times(&played);
        arena_release(&played.memory);
    }
    printf(" %.1f | %.3f |", reads / count, makespan / count);
    return makespan / count;
}

static double compare_reads(const json_t *runs)
{
    size_t count = COUNT_OF(SHARDED_JOBS);
    double total = 0;
    printf("\n| Ranks | Shards | Scheduler: reads | makespan | fifo: reads | makespan "
           "| fifo by member: reads | makespan |\n|---|---|---|---|---|---|---|---|\n");
    for (size_t i = 0; i < count; i++) {
        size_t ranks = SHARDED_JOBS[i].ranks, shards = SHARDED_JOBS[i].shards;
        printf("| %zu | %zu |", ranks, shards);
        total += show_sharded(runs, ranks, shards, false, false);
        show_sharded(runs, ranks, shards, true, false);
        show_sharded(runs, ranks, shards, true, true);
        printf("\n");
    }
    return total / (double)count;
}

static double time_large_job(const json_t *tasks, size_t shards, random_stream *stream)
{
    replay played = resampled(tasks, LARGE_TASKS, LARGE_RANKS, stream);
    for (size_t task = 0; task < LARGE_TASKS; task++)
        played.estimates[task].shard = task * shards / LARGE_TASKS;
    double start = clock_now(), makespan = scheduled(&played, false), took = clock_now() - start;
    printf("\n%d tasks of %zu shard(s) on %d ranks: scheduled and simulated in %.2f s, with a "
           "makespan of %.3f.\n",
           LARGE_TASKS, shards, LARGE_RANKS, took,
           makespan / longest_first_with_true_times(&played));
    arena_release(&played.memory);
    return took;
}

int main(int count, char **words)
{
    if (count < 2)
        give_up("usage", "replay SUMMARY.json..., each from `covey train --json`");
    json_t *runs = json_array();
    for (int i = 1; i < count; i++) {
        json_error_t problem;
        json_t *summary = json_load_file(words[i], 0, &problem);
        if (json_array_size(json_object_get(summary, "tasks")) == 0)
            give_up(words[i], summary ? "it lists no tasks" : problem.text);
        json_array_append(runs, json_object_get(summary, "tasks"));
        json_decref(summary);
    }
    random_stream stream = {1};
    double excess = compare_makespans(runs, &stream);
    excess = fmax(excess, compare_reads(runs));
    double took = time_large_job(json_array_get(runs, 0), 1, &stream);
    took = fmax(took, time_large_job(json_array_get(runs, 0), LARGE_SHARDS, &stream));
    json_decref(runs);
    return excess > MOST_EXCESS || took > MOST_SECONDS;
}
