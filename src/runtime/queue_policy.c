#include "src/runtime/queue_policy.h"

/* A task is late after this many typical turnarounds, plus a margin for the noise of any node. */
static const double LATE_FACTOR = 3, LATE_MARGIN = 0.1;

bool turnaround_is_late(const turnaround *usual, double seconds)
{
    return usual->count > 0 &&
           seconds > LATE_FACTOR * usual->total_seconds / (double)usual->count + LATE_MARGIN;
}

typedef struct {
    int rank; /* of the latest copy */
    double started;
    bool finished;
} task_state;

typedef struct {
    queue_rules rules;
    task_state *tasks;
    bool *silent;
    size_t first_unfinished, first_unstarted; /* positions in the order */
    turnaround usual;
} queue;

static size_t task_at(const queue *self, size_t position)
{
    return self->rules.order ? self->rules.order[position] : position;
}

static bool is_stuck(const queue *self, const task_state *task, double now)
{
    return self->silent[task->rank] ||
           (self->rules.alike && turnaround_is_late(&self->usual, now - task->started));
}

static size_t choose(queue *self, int rank, double now)
{
    size_t ahead = self->first_unstarted - self->first_unfinished;
    if (self->first_unstarted < self->rules.task_count &&
        (self->rules.window == 0 || ahead < self->rules.window))
        return task_at(self, self->first_unstarted++);
    for (size_t position = self->first_unfinished; position < self->first_unstarted; position++) {
        const task_state *task = &self->tasks[task_at(self, position)];
        if (!task->finished && task->rank != rank && is_stuck(self, task, now))
            return task_at(self, position);
    }
    return NOTHING_TO_RUN;
}

static size_t next(void *state, int rank, double now)
{
    queue *self = state;
    size_t task = choose(self, rank, now);
    if (task != NOTHING_TO_RUN)
        self->tasks[task] = (task_state){.rank = rank, .started = now};
    return task;
}

static void hear(void *state, const pool_news *news)
{
    queue *self = state;
    if (news->kind == NEWS_SILENT || news->kind == NEWS_BACK)
        self->silent[news->rank] = news->kind == NEWS_SILENT;
    if (news->kind != NEWS_FINISHED)
        return;
    self->tasks[news->task].finished = true;
    turnaround_add(&self->usual, news->now - self->tasks[news->task].started);
    while (self->first_unfinished < self->first_unstarted &&
           self->tasks[task_at(self, self->first_unfinished)].finished)
        self->first_unfinished++;
}

covey_status queue_policy_create(queue_rules rules, size_t ranks, arena *memory,
                                 pool_policy *policy, covey_error *error)
{
    queue made = {.rules = rules,
                  .tasks = ARENA_ARRAY(memory, task_state, rules.task_count),
                  .silent = ARENA_ARRAY(memory, bool, ranks)};
    *policy = (pool_policy){
        .next = next, .hear = hear, .self = arena_copy(memory, &made, 1, sizeof made)};
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}
