#include "src/job/pass_policy.h"

/* With so many others, the root is worth more for taking results at once than for its tasks. */
enum { ENOUGH_OTHERS = 5 };

typedef struct {
    int rank; /* of the latest copy */
    size_t copies;
    double started;
    bool finished;
} timed_task;

typedef struct {
    const coordinator *root;
    queue_rules rules;
    pool_policy queue;

    double usual_seconds;
    timed_task *tasks; /* in place of the queue, if that is above 0 */
    size_t first_unfinished, first_unstarted;
} pass_policy;

static bool others_answer(const pass_policy *self, size_t enough)
{
    size_t answering = 0;
    for (int rank = ROOT + 1; rank < self->root->context->size && answering < enough; rank++)
        answering += !self->root->workers[rank].silent;
    return answering == enough;
}

static size_t next_timed(pass_policy *self, int rank, double now, bool takes_new)
{
    if (takes_new && self->first_unstarted < self->rules.task_count &&
        self->first_unstarted - self->first_unfinished < self->rules.window)
        return self->first_unstarted++;
    for (size_t task = self->first_unfinished; task < self->first_unstarted; task++) {
        const timed_task *each = &self->tasks[task];
        bool is_late =
            each->copies == 1 && pace_is_overdue(self->usual_seconds, now - each->started);
        if (!each->finished && each->rank != rank &&
            (is_late || self->root->workers[each->rank].silent) &&
            (takes_new || !others_answer(self, 2)))
            return task;
    }
    return NOTHING_TO_RUN;
}

static size_t next(void *state, int rank, double now)
{
    pass_policy *self = state;
    bool takes_new =
        rank != ROOT || !others_answer(self, size_min(self->rules.task_count, ENOUGH_OTHERS));
    if (!self->tasks)
        return takes_new ? self->queue.next(self->queue.self, rank, now) : NOTHING_TO_RUN;
    size_t task = next_timed(self, rank, now, takes_new);
    if (task != NOTHING_TO_RUN)
        self->tasks[task] = (timed_task){rank, self->tasks[task].copies + 1, now, false};
    return task;
}

static void hear(void *state, const pool_news *news)
{
    pass_policy *self = state;
    if (!self->tasks) {
        self->queue.hear(self->queue.self, news);
    } else if (news->kind == NEWS_FINISHED) {
        self->tasks[news->task].finished = true;
        while (self->first_unfinished < self->first_unstarted &&
               self->tasks[self->first_unfinished].finished)
            self->first_unfinished++;
    }
}

covey_status pass_policy_create(const coordinator *root, queue_rules rules, double usual_seconds,
                                arena *memory, pool_policy *policy, covey_error *error)
{
    pass_policy made = {root, rules, .usual_seconds = usual_seconds};
    if (usual_seconds > 0)
        made.tasks = ARENA_ARRAY(memory, timed_task, rules.task_count);
    else
        TRY(queue_policy_create(rules, (size_t)root->context->size, memory, &made.queue, error));
    *policy = (pool_policy){.next = next,
                            .hear = hear,
                            .self = arena_copy(memory, &made, 1, sizeof made),
                            .speeds = made.queue.speeds};
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}
