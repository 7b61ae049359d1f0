/* Results arrive at their exact times. Joins, heartbeats and silences are noticed at reviews. */
#include "predictor/schedule/simulator.h"

#include "src/base/arena.h"

#include <math.h>

/* Reviews get rarer as the job goes on, so that a day costs little more to simulate than a
 * minute. A job that lasts for ages is taken never to end. */
static const double REVIEW_SHARE = 1.0 / 256, AGES = 1e12;

#define NO_COPY SIZE_MAX

typedef struct {
    size_t task, earlier; /* the task's copy before this one */
    int rank;
    double started;
} copy;

typedef struct {
    double time;
    size_t copy;
} ending;

typedef struct {
    size_t latest_copy;
    bool finished;
} task_state;

typedef struct {
    size_t busy;
    bool joined, silent;
} rank_state;

typedef struct {
    const simulated_job *job;
    pool_policy policy;
    task_state *tasks;
    rank_state *ranks;
    buffer copies;
    buffer endings; /* a binary heap, with the earliest first */
    size_t finished_count;
    double now, last_heartbeat;
} simulation;

static void push_ending(buffer *heap, ending added)
{
    if (!buffer_extend(heap, 1, sizeof added))
        return;
    ending *items = BUFFER_ITEMS(heap, ending);
    size_t hole = BUFFER_COUNT(heap, ending) - 1;
    for (; hole > 0 && items[(hole - 1) / 2].time > added.time; hole = (hole - 1) / 2)
        items[hole] = items[(hole - 1) / 2];
    items[hole] = added;
}

static ending pop_ending(buffer *heap)
{
    heap->size -= sizeof(ending);
    ending *items = BUFFER_ITEMS(heap, ending), earliest = items[0];
    size_t count = BUFFER_COUNT(heap, ending), hole = 0;
    for (size_t child = 1; child < count; hole = child, child = 2 * hole + 1) {
        child += child + 1 < count && items[child + 1].time < items[child].time;
        if (items[child].time >= items[count].time)
            break;
        items[hole] = items[child];
    }
    items[hole] = items[count];
    return earliest;
}

static bool is_frozen(const simulated_rank *rank, double now)
{
    return now >= rank->freezes && now < rank->thaws;
}

static double time_awake(const simulated_rank *rank, double from, double to)
{
    return to - from - fmax(fmin(to, rank->thaws) - fmax(from, rank->freezes), 0);
}

static double end_of_work(const simulated_rank *rank, double start, double work)
{
    double end = start + work / rank->speed;
    bool interrupted = end > rank->freezes && start < rank->thaws;
    return interrupted ? end + rank->thaws - fmax(start, rank->freezes) : end;
}

static void tell_policy(const simulation *self, pool_news news)
{
    news.now = self->now;
    self->policy.hear(self->policy.self, &news);
}

static void fill_slots(simulation *self, int rank)
{
    const simulated_rank *machine = &self->job->ranks[rank];
    rank_state *state = &self->ranks[rank];
    for (; state->joined && !state->silent && state->busy < machine->slots; state->busy++) {
        size_t task = self->policy.next(self->policy.self, rank, self->now);
        if (task == NOTHING_TO_RUN)
            return;
        size_t number = BUFFER_COUNT(&self->copies, copy);
        copy started = {task, self->tasks[task].latest_copy, rank, self->now};
        buffer_put(&self->copies, &started, 1, sizeof started);
        if (self->copies.failed)
            return;
        self->tasks[task].latest_copy = number;
        double end = end_of_work(machine, self->now, self->job->tasks[task].seconds);
        push_ending(&self->endings, (ending){end, number});
    }
}

static void finish_earliest(simulation *self)
{
    const copy *copies = BUFFER_ITEMS(&self->copies, copy);
    ending ended = pop_ending(&self->endings);
    copy winner = copies[ended.copy];
    task_state *task = &self->tasks[winner.task];
    if (task->finished)
        return;
    self->now = ended.time;
    task->finished = true;
    self->finished_count++;
    for (size_t i = task->latest_copy; i != NO_COPY; i = copies[i].earlier)
        self->ranks[copies[i].rank].busy--;
    tell_policy(self, (pool_news){.kind = NEWS_FINISHED,
                                  .rank = winner.rank,
                                  .task = winner.task,
                                  .steps = (uint64_t)self->job->tasks[winner.task].steps,
                                  .seconds = self->now - winner.started});
    fill_slots(self, winner.rank);
}

static void send_heartbeats(simulation *self)
{
    const ending *endings = BUFFER_ITEMS(&self->endings, ending);
    for (size_t i = 0; i < BUFFER_COUNT(&self->endings, ending); i++) {
        const copy *running = &BUFFER_ITEMS(&self->copies, copy)[endings[i].copy];
        const simulated_rank *rank = &self->job->ranks[running->rank];
        const simulated_task *task = &self->job->tasks[running->task];
        if (self->tasks[running->task].finished || is_frozen(rank, self->now))
            continue;
        double work = rank->speed * time_awake(rank, running->started, self->now);
        double share = fmin(work / task->seconds, 1);
        tell_policy(self, (pool_news){.kind = NEWS_PROGRESS,
                                      .rank = running->rank,
                                      .task = running->task,
                                      .steps = (uint64_t)(share * task->steps)});
    }
    self->last_heartbeat = self->now;
}

static void check_presence(simulation *self, int rank, double heartbeat)
{
    const simulated_rank *machine = &self->job->ranks[rank];
    rank_state *state = &self->ranks[rank];
    bool frozen = is_frozen(machine, self->now);
    if (!state->joined && !frozen && self->now >= machine->joins) {
        state->joined = true;
        tell_policy(self, (pool_news){.kind = NEWS_JOINED,
                                      .rank = rank,
                                      .slots = machine->slots,
                                      .node = machine->node});
    }
    bool silent = frozen && self->now > machine->freezes + SILENT_AFTER_HEARTBEATS * heartbeat;
    if (state->joined && silent != state->silent) {
        state->silent = silent;
        tell_policy(self, (pool_news){.kind = silent ? NEWS_SILENT : NEWS_BACK, .rank = rank});
    }
}

static void review(simulation *self)
{
    int ranks = (int)self->job->rank_count;
    double heartbeat = heartbeat_interval(ranks);
    for (int rank = 0; rank < ranks; rank++)
        check_presence(self, rank, heartbeat);
    if (self->now >= self->last_heartbeat + heartbeat)
        send_heartbeats(self);
    for (int rank = 0; rank < ranks; rank++)
        fill_slots(self, rank);
}

static covey_status run(simulation *self, simulated_outcome *outcome, covey_error *error)
{
    size_t task_count = self->job->task_count;
    for (size_t task = 0; task < task_count; task++)
        self->tasks[task].latest_copy = NO_COPY;
    double next_review = 0;
    while (self->finished_count < task_count && self->now < AGES) {
        if (self->endings.size > 0 && BUFFER_ITEMS(&self->endings, ending)->time <= next_review) {
            finish_earliest(self);
        } else {
            self->now = next_review;
            review(self);
            next_review += fmax(POOL_REVIEW_SECONDS, REVIEW_SHARE * self->now);
        }
        TRY(buffer_status(&self->copies, error));
        TRY(buffer_status(&self->endings, error));
    }
    *outcome = (simulated_outcome){self->finished_count == task_count ? self->now : INFINITY,
                                   BUFFER_COUNT(&self->copies, copy)};
    for (size_t task = 0; task < task_count; task++)
        outcome->backups -= self->tasks[task].latest_copy != NO_COPY;
    return COVEY_OK;
}

covey_status simulate(const simulated_job *job, pool_policy policy, simulated_outcome *outcome,
                      covey_error *error)
{
    arena memory = {0};
    simulation self = {.job = job,
                       .policy = policy,
                       .tasks = ARENA_ARRAY(&memory, task_state, job->task_count),
                       .ranks = ARENA_ARRAY(&memory, rank_state, job->rank_count)};
    covey_status status = memory.failed ? NO_MEMORY(error) : run(&self, outcome, error);
    buffer_release(&self.copies);
    buffer_release(&self.endings);
    arena_release(&memory);
    return status;
}
