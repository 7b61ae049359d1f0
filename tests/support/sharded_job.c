#include "tests/support/sharded_job.h"

#include "src/table/store/shard_cache.h"

#include <math.h>

/* Stands between the simulator and the scheduler, as the pool and the ranks' tasks would. */
typedef struct {
    const sharded_job *job;
    pool_policy scheduled;
    shard_cache **caches;
    bool *visited; /* by a node's first rank, then shard */
    sharded_outcome *outcome;
} relay;

static shard_bytes one_byte(void *user, size_t shard)
{
    (void)user, (void)shard;
    return (shard_bytes){1, 1};
}

static covey_status load_nothing(void *user, size_t shard, void **content, covey_error *error)
{
    (void)shard, (void)error;
    *content = user;
    return COVEY_OK;
}

static void evict_nothing(void *user, size_t shard, void *content)
{
    (void)user, (void)shard, (void)content;
}

static void note_visit(relay *self, int rank, size_t shard)
{
    const simulated_rank *ranks = self->job->truth.ranks;
    size_t first = (size_t)rank;
    while (first > 0 && ranks[rank].node && ranks[first - 1].node == ranks[rank].node)
        first--;
    bool *visited = &self->visited[first * self->job->shard_count + shard];
    self->outcome->node_visits += !*visited;
    *visited = true;
}

static size_t next(void *state, int rank, double now)
{
    relay *self = state;
    size_t task = self->scheduled.next(self->scheduled.self, rank, now);
    if (task == NOTHING_TO_RUN)
        return task;
    size_t shard = self->job->estimates[task].shard;
    task_control control = {.hint = self->scheduled.hint(self->scheduled.self, rank)};
    void *content;
    if (shard_cache_pin(self->caches[rank], shard, &control, &content, NULL) != COVEY_OK)
        return NOTHING_TO_RUN;
    shard_cache_resize(self->caches[rank], self->job->capacity); /* lets the prefetch end */
    shard_cache_unpin(self->caches[rank], shard);
    traffic_add(&self->outcome->traffic, control.traffic);
    note_visit(self, rank, shard);
    return task;
}

static void hear(void *state, const pool_news *news)
{
    const relay *self = state;
    self->scheduled.hear(self->scheduled.self, news);
}

static covey_status run(relay *self, arena *memory, covey_error *error)
{
    const sharded_job *job = self->job;
    schedule_rules rules = {.tasks = job->estimates,
                            .task_count = job->truth.task_count,
                            .ranks = job->truth.rank_count,
                            .fifo = job->fifo};
    scheduler *planner;
    TRY(scheduler_create(rules, memory, &planner, error));
    self->scheduled = scheduler_policy(planner);
    shard_source source = {job->shard_count, one_byte, load_nothing, evict_nothing, NULL};
    for (size_t rank = 0; rank < rules.ranks; rank++)
        TRY(shard_cache_create(source, job->capacity, &self->caches[rank], error));
    return simulate(&job->truth, (pool_policy){.next = next, .hear = hear, .self = self},
                    &self->outcome->schedule, error);
}

covey_status sharded_job_run(const sharded_job *job, sharded_outcome *outcome, covey_error *error)
{
    arena memory = {0};
    size_t ranks = job->truth.rank_count;
    *outcome = (sharded_outcome){0};
    relay self = {.job = job,
                  .caches = ARENA_ARRAY(&memory, shard_cache *, ranks),
                  .visited = ARENA_ARRAY(&memory, bool, ranks * job->shard_count),
                  .outcome = outcome};
    covey_status status = memory.failed ? NO_MEMORY(error) : run(&self, &memory, error);
    for (size_t rank = 0; self.caches && rank < ranks; rank++)
        shard_cache_free(self.caches[rank]);
    arena_release(&memory);
    return status;
}

double makespan_lower_bound(const simulated_job *job)
{
    double work = 0, longest = 0, capacity = 0, fastest = 0;
    for (size_t task = 0; task < job->task_count; task++) {
        work += job->tasks[task].seconds;
        longest = fmax(longest, job->tasks[task].seconds);
    }
    for (size_t rank = 0; rank < job->rank_count; rank++) {
        capacity += job->ranks[rank].speed * (double)job->ranks[rank].slots;
        fastest = fmax(fastest, job->ranks[rank].speed);
    }
    return fmax(work / capacity, longest / fastest);
}
