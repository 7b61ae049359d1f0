#include "src/runtime/pool.h"

#include "src/base/arena.h"
#include "src/base/sizes.h"

#include <math.h>

#define NO_COPY SIZE_MAX

/* A slow root rests between tasks, for this many times as long as the last one took. */
static const double REST_PER_TASK = 8, SHORTEST_REST = 2;

/* It may take this long to answer a result, so the other ranks get that much work in advance. */
static const double SLUGGISH_SECONDS = 0.3;
enum { MOST_QUEUED_AHEAD = 15 };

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
    size_t finished_count, slot_count;
    bool root_is_slow;
    double root_rests_until;
    double others_seconds, others_finished; /* the tasks of the ranks but the root */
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

static bool is_slow(const pool *self, int rank)
{
    pace_estimator *speeds = self->plan->policy.speeds;
    return speeds && pace_speed(speeds, rank) > 0 && pace_is_slow(speeds, pace_speed(speeds, rank));
}

/* Counts up to `enough` ranks but the root. One that is still setting up is taken for prompt. */
static bool others_are_prompt(const pool *self, size_t enough, bool must_be_ready)
{
    size_t prompt = 0;
    for (int rank = ROOT + 1; rank < self->root->context->size && prompt < enough; rank++)
        prompt += (self->ranks[rank].slots > 0 || !must_be_ready) &&
                  !self->root->workers[rank].silent && !is_slow(self, rank);
    return prompt == enough;
}

/* Nothing shows a root to be slow until it has a task, and the next stage would wait for that. */
static bool root_is_spare(const pool *self)
{
    size_t left = self->plan->task_count - self->finished_count;
    return left + 1 < (size_t)self->root->context->size && others_are_prompt(self, left + 1, false);
}

static void rest_root(pool *self, double after_seconds)
{
    self->root_rests_until =
        context_now(self->root->context) + fmax(REST_PER_TASK * after_seconds, SHORTEST_REST);
}

static void judge_root(pool *self)
{
    bool was_slow = self->root_is_slow;
    self->root_is_slow = is_slow(self, ROOT) && others_are_prompt(self, 1, true);
    if (self->root_is_slow && !was_slow)
        rest_root(self, 0);
}

/* Queues shrink towards the end, so that the ranks finish together. */
static size_t queued_for_slow_root(const pool *self)
{
    if (self->others_seconds <= 0)
        return 0;
    double enough = SLUGGISH_SECONDS * self->others_finished / self->others_seconds;
    size_t left_for_each = (self->plan->task_count - self->finished_count) / self->slot_count;
    return size_min((size_t)fmin(round(enough), MOST_QUEUED_AHEAD), left_for_each);
}

/* The tasks that the rank may have in hand. */
static size_t capacity_of(pool *self, int rank)
{
    size_t ahead = self->plan->queued_ahead;
    judge_root(self);
    if (rank == ROOT && root_is_spare(self))
        return 0;
    if (self->root_is_slow && rank == ROOT)
        return context_now(self->root->context) >= self->root_rests_until;
    if (self->root_is_slow && !is_slow(self, rank))
        ahead = size_max(ahead, queued_for_slow_root(self));
    return self->ranks[rank].slots * (1 + ahead);
}

static void fill_slots(pool *self, int rank)
{
    const pool_policy *policy = &self->plan->policy;
    size_t capacity = capacity_of(self, rank);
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
    self->slot_count += slots;
    self->ranks[rank].threads_per_task = member->threads / slots;
    tell_policy(self, (pool_news){.kind = NEWS_JOINED,
                                  .rank = rank,
                                  .slots = slots,
                                  .node = place_node(&member->place),
                                  .path = member->place.path,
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
    double seconds = event->timing.end - event->timing.start;
    if (ended)
        ended->answered = true;
    if (ended && event->rank == ROOT)
        rest_root(self, seconds);
    if (!ended || event->kind != EVENT_DONE || self->tasks[ended->task].finished)
        return COVEY_OK;
    size_t task = ended->task;
    self->tasks[task].finished = true;
    self->done = ++self->finished_count == self->plan->task_count;
    if (event->rank != ROOT) {
        self->others_seconds += seconds;
        self->others_finished++;
    }
    cancel_other_copies(self, task, event->ticket - self->first_ticket);
    tell_policy(self, (pool_news){.kind = NEWS_FINISHED,
                                  .rank = event->rank,
                                  .task = task,
                                  .steps = (uint64_t)event->timing.steps,
                                  .seconds = seconds});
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
