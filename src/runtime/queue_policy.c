#include "src/runtime/queue_policy.h"

#include <math.h>

typedef struct {
    int rank; /* of the latest copy */
    double started;
    bool finished;
} task_state;

typedef struct {
    queue_rules rules;
    task_state *tasks;
    size_t first_unfinished, first_unstarted;
    pace_estimator *paces;  /* in tasks, each timed from being handed out to its result */
    pace_estimator *speeds; /* timed by the ranks, so that a sluggish root makes none seem slow */
} queue;

static bool is_stuck(const queue *self, const task_state *task, double now)
{
    return pace_is_silent(self->paces, task->rank) ||
           pace_is_overdue(pace_expected_seconds(self->paces, 1), now - task->started);
}

static size_t choose(queue *self, int rank, double now)
{
    size_t ahead = self->first_unstarted - self->first_unfinished;
    if (self->first_unstarted < self->rules.task_count &&
        (self->rules.window == 0 || ahead < self->rules.window))
        return self->first_unstarted++;
    for (size_t task = self->first_unfinished; task < self->first_unstarted; task++) {
        const task_state *state = &self->tasks[task];
        if (!state->finished && state->rank != rank && is_stuck(self, state, now))
            return task;
    }
    return NOTHING_TO_RUN;
}

static size_t next(void *state, int rank, double now)
{
    queue *self = state;
    size_t started = self->first_unstarted, task = choose(self, rank, now);
    if (task == NOTHING_TO_RUN)
        return task;
    int late = self->tasks[task].rank; /* if all its tasks are backed up, it has no other record */
    if (task < started && (late == 0 || pace_speed(self->speeds, late) == 0))
        pace_note(self->speeds, late, 1, now - self->tasks[task].started, false);
    self->tasks[task] = (task_state){.rank = rank, .started = now};
    return task;
}

static void hear(void *state, const pool_news *news)
{
    queue *self = state;
    if (news->kind == NEWS_SILENT || news->kind == NEWS_BACK)
        pace_set_silent(self->paces, news->rank, news->kind == NEWS_SILENT);
    if (news->kind != NEWS_FINISHED)
        return;
    self->tasks[news->task].finished = true;
    double since_latest_copy = news->now - self->tasks[news->task].started;
    pace_note(self->paces, news->rank, 1, fmax(since_latest_copy, news->seconds), true);
    pace_note(self->speeds, news->rank, 1, news->seconds, true);
    while (self->first_unfinished < self->first_unstarted &&
           self->tasks[self->first_unfinished].finished)
        self->first_unfinished++;
}

covey_status queue_policy_create(queue_rules rules, size_t ranks, arena *memory,
                                 pool_policy *policy, covey_error *error)
{
    queue made = {.rules = rules,
                  .tasks = ARENA_ARRAY(memory, task_state, rules.task_count),
                  .paces = pace_create(ranks, memory),
                  .speeds = pace_create(ranks, memory)};
    *policy = (pool_policy){.next = next,
                            .hear = hear,
                            .self = arena_copy(memory, &made, 1, sizeof made),
                            .speeds = made.speeds};
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}
