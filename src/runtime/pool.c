#include "src/runtime/pool.h"

#include "src/base/arena.h"
#include "src/base/sizes.h"

#define NO_COPY SIZE_MAX

/* One run of a task. Copies are numbered as the stage's tickets are. */
typedef struct {
    size_t task, earlier; /* the task's copy before this one */
    int rank;
    bool answered;
} copy;

typedef struct {
    size_t latest_copy;
    bool finished;
} task_state;

typedef struct {
    size_t slots, threads_per_task; /* 0 until the rank joins */
    bool silent;                    /* as the policy was told */
} rank_state;

typedef struct {
    coordinator *root;
    const pool_plan *plan;
    uint64_t first_ticket;
    buffer copies;
    task_state *tasks;
    rank_state *ranks;
    size_t finished_count;
    bool done;
} pool;

static void tell_policy(const pool *self, pool_news news)
{
    news.now = context_now(self->root->context);
    self->plan->policy.hear(self->plan->policy.self, &news);
}

static void start_copy(pool *self, size_t task, int rank)
{
    const pool_plan *plan = self->plan;
    assignment assigned = {
        .phase = plan->phase, .task = task, .threads = self->ranks[rank].threads_per_task};
    if (plan->order)
        plan->order(plan->user, task, &assigned.order);
    if (plan->label)
        assigned.label = plan->label(plan->user, task);
    assigned.label.is_backup = self->tasks[task].latest_copy != NO_COPY;
    if (plan->policy.hint)
        assigned.hint = plan->policy.hint(plan->policy.self, rank);
    copy started = {.task = task, .earlier = self->tasks[task].latest_copy, .rank = rank};
    buffer_put(&self->copies, &started, 1, sizeof started);
    self->tasks[task].latest_copy =
        coordinator_assign(self->root, rank, &assigned) - self->first_ticket;
}

static void fill_slots(pool *self, int rank)
{
    const pool_policy *policy = &self->plan->policy;
    size_t capacity = self->ranks[rank].slots * (1 + self->plan->queued_ahead);
    while (!self->ranks[rank].silent && self->root->workers[rank].unanswered < capacity) {
        size_t task = policy->next(policy->self, rank, context_now(self->root->context));
        if (task == NOTHING_TO_RUN)
            return;
        start_copy(self, task, rank);
    }
}

static void admit(pool *self, int rank)
{
    const worker_state *member = &self->root->workers[rank];
    size_t fair_share = divide_up(self->plan->task_count, (size_t)self->root->context->size);
    size_t slots = size_min(member->threads, fair_share);
    self->ranks[rank].slots = slots;
    self->ranks[rank].threads_per_task = member->threads / slots;
    tell_policy(self, (pool_news){.kind = NEWS_JOINED,
                                  .rank = rank,
                                  .slots = slots,
                                  .node = place_node(&member->place),
                                  .reply = cursor_over(&member->reply)});
}

/* NULL for a ticket of an earlier stage. */
static copy *copy_of(const pool *self, uint64_t ticket)
{
    if (ticket < self->first_ticket)
        return NULL;
    return &BUFFER_ITEMS(&self->copies, copy)[ticket - self->first_ticket];
}

static void cancel_other_copies(pool *self, size_t task, size_t winner)
{
    const copy *copies = BUFFER_ITEMS(&self->copies, copy);
    for (size_t i = self->tasks[task].latest_copy; i != NO_COPY; i = copies[i].earlier) {
        if (copies[i].answered)
            continue;
        coordinator_cancel(self->root, copies[i].rank, self->first_ticket + i);
        logbook_note_beaten(&self->root->log, copies[i].rank, self->first_ticket + i);
        self->root->workers[copies[i].rank].passed_over |= i < winner;
    }
}

static covey_status take_result(pool *self, worker_event *event, covey_error *error)
{
    copy *ended = copy_of(self, event->ticket);
    if (ended)
        ended->answered = true;
    if (!ended || event->kind != EVENT_DONE || self->tasks[ended->task].finished)
        return COVEY_OK;
    size_t task = ended->task;
    self->tasks[task].finished = true;
    self->done = ++self->finished_count == self->plan->task_count;
    cancel_other_copies(self, task, event->ticket - self->first_ticket);
    tell_policy(self, (pool_news){.kind = NEWS_FINISHED,
                                  .rank = event->rank,
                                  .task = task,
                                  .steps = (uint64_t)event->timing.steps,
                                  .seconds = event->timing.end - event->timing.start});
    return self->plan->accept(self->plan->user, task, &event->body, &event->timing, error);
}

static void relay_progress(const pool *self, const worker_event *heartbeat)
{
    const task_progress *reached = BUFFER_ITEMS(&heartbeat->body, task_progress);
    for (size_t i = 0; i < BUFFER_COUNT(&heartbeat->body, task_progress); i++) {
        const copy *running = copy_of(self, reached[i].ticket);
        if (running && !self->tasks[running->task].finished)
            tell_policy(self, (pool_news){.kind = NEWS_PROGRESS,
                                          .rank = heartbeat->rank,
                                          .task = running->task,
                                          .steps = reached[i].steps,
                                          .foreseen_steps = reached[i].foreseen_steps});
    }
}

static void relay_silence(pool *self, int rank)
{
    bool silent = self->root->workers[rank].silent;
    if (self->ranks[rank].slots == 0 || self->ranks[rank].silent == silent)
        return;
    self->ranks[rank].silent = silent;
    tell_policy(self, (pool_news){.kind = silent ? NEWS_SILENT : NEWS_BACK, .rank = rank});
}

static covey_status hear(void *user, worker_event *event, covey_error *error)
{
    pool *self = user;
    relay_silence(self, event->rank);
    if (event->kind == EVENT_READY)
        admit(self, event->rank);
    else if (event->kind == EVENT_HEARTBEAT)
        relay_progress(self, event);
    else
        TRY(take_result(self, event, error));
    fill_slots(self, event->rank);
    return buffer_status(&self->copies, error);
}

static covey_status review(void *user, covey_error *error)
{
    pool *self = user;
    for (int rank = 0; rank < self->root->context->size; rank++)
        relay_silence(self, rank);
    for (int rank = 0; rank < self->root->context->size; rank++)
        fill_slots(self, rank);
    return buffer_status(&self->copies, error);
}

static covey_status run_tasks(pool *self, covey_error *error)
{
    for (size_t task = 0; task < self->plan->task_count; task++)
        self->tasks[task].latest_copy = NO_COPY;
    for (int rank = 0; rank < self->root->context->size; rank++)
        if (self->root->workers[rank].ready)
            admit(self, rank);
    event_loop loop = {hear, review, POOL_REVIEW_SECONDS, .done = &self->done, .user = self};
    return coordinator_run(self->root, &loop, error);
}

covey_status pool_run(coordinator *root, const pool_plan *plan, covey_error *error)
{
    if (plan->task_count == 0)
        return COVEY_OK;
    arena memory = {0};
    pool self = {.root = root,
                 .plan = plan,
                 .first_ticket = root->tickets + 1,
                 .tasks = ARENA_ARRAY(&memory, task_state, plan->task_count),
                 .ranks = ARENA_ARRAY(&memory, rank_state, (size_t)root->context->size)};
    covey_status status = memory.failed ? NO_MEMORY(error) : run_tasks(&self, error);
    buffer_release(&self.copies);
    arena_release(&memory);
    return status;
}
