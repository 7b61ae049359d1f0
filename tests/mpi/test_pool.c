/* The task pool on real ranks, with real signals. Every rank runs each job; the root checks it. */
#include "src/base/arena.h"
#include "src/base/random.h"
#include "src/runtime/pool.h"
#include "src/runtime/queue_policy.h"
#include "tests/support/ranks.h"

#include <signal.h>
#include <unistd.h>

enum { TASKS = 60, MOST_RANKS = 64, NOBODY = -1 };

typedef struct {
    covey_context *context;
    uint64_t salt; /* reaches the ranks through the setup alone */
    int failing_task, rank_that_refuses, rank_that_freezes;
    size_t stages;
    bool copies_race, root_is_slow;

    size_t next_task[MOST_RANKS]; /* while copies race */
    size_t accepted[TASKS], recorded_as_done[TASKS];
    bool passed_over[MOST_RANKS];
    const coordinator *root;
    size_t done_by_root, most_in_hand;
} trial;

/* From nothing to 3 MB, so that results travel by every protocol that MPI has. */
static size_t result_size(size_t task)
{
    return task % 20 == 7 ? 3000001 : task * task * 13;
}

static uint8_t result_byte(uint64_t salt, size_t task, size_t position)
{
    return (uint8_t)(random_derive(salt, task) + position * 31);
}

static covey_status take_setup(void *state, cursor setup, buffer *reply, covey_error *error)
{
    trial *self = state;
    if (self->context->rank == self->rank_that_refuses)
        return BAD_INPUT(error, "no such file");
    self->salt = cursor_u64(&setup);
    buffer_put_u64(reply, (uint64_t)self->context->rank);
    return COVEY_OK;
}

static covey_status run_task(void *state, const task_call *call, covey_error *error)
{
    trial *self = state;
    cursor order = call->order;
    CHECK(cursor_u64(&order) == 1000 + call->task && cursor_finished(&order));
    if (self->context->rank == self->rank_that_freezes) {
        self->rank_that_freezes = NOBODY;
        kill(getpid(), SIGSTOP);
    }
    if ((int)call->task == self->failing_task)
        return FAIL(error, COVEY_FAILED, "task %zu broke", call->task);
    clock_sleep(0.005);
    uint8_t *bytes = buffer_extend(call->result, result_size(call->task), 1);
    for (size_t i = 0; i < result_size(call->task); i++)
        bytes[i] = result_byte(self->salt, call->task, i);
    return control_step(call->control, error);
}

static const stage_kind trial_stage = {"trial", take_setup, run_task, NULL};

static void write_order(void *user, size_t task, buffer *order)
{
    (void)user;
    buffer_put_u64(order, 1000 + task);
}

static covey_status accept_result(void *user, size_t task, buffer *result, const span *timing,
                                  covey_error *error)
{
    (void)error;
    trial *self = user;
    CHECK(result->size == result_size(task));
    for (size_t i = 0; i < result->size; i++)
        CHECK(result->data[i] == result_byte(self->salt, task, i));
    CHECK(timing->task == (int64_t)task && timing->end - timing->start >= 0.005);
    self->accepted[task]++;
    self->done_by_root += timing->rank == ROOT;
    if (self->root->workers[timing->rank].unanswered >= self->most_in_hand)
        self->most_in_hand = self->root->workers[timing->rank].unanswered + 1;
    if (self->copies_race && task % 10 == 9)
        clock_sleep(0.02); /* copies run on to their end while the root is away */
    return COVEY_OK;
}

/* A policy that gives every rank each task that has no result yet. */
static size_t next_copy(void *user, int rank, double now)
{
    (void)now;
    trial *self = user;
    size_t *next = &self->next_task[rank];
    while (*next < TASKS && self->accepted[*next] > 0)
        ++*next;
    return *next < TASKS ? (*next)++ : NOTHING_TO_RUN;
}

static void ignore_news(void *user, const pool_news *news)
{
    (void)user;
    (void)news;
}

static void count_if_done(void *user, const span *timed)
{
    trial *self = user;
    if (timed->task != NO_TASK && timed->ending == SPAN_DONE)
        self->recorded_as_done[timed->task]++;
}

/* Every rank then gets a task, so the ones that are meant to misbehave do. */
static covey_status await_everyone(coordinator *root, covey_error *error)
{
    for (int rank = 0; rank < root->context->size; rank++) {
        TRY(coordinator_await_ready(root, rank, error));
        cursor reply = cursor_over(&root->workers[rank].reply);
        CHECK(cursor_u64(&reply) == (uint64_t)rank);
    }
    return COVEY_OK;
}

static covey_status run_stage(trial *self, coordinator *root, uint64_t salt, arena *memory,
                              covey_error *error)
{
    buffer setup = {0};
    buffer_put_u64(&setup, salt);
    TRY(coordinator_set_up(root, &trial_stage, &setup, error));
    TRY(await_everyone(root, error));
    pool_plan plan = {.task_count = TASKS,
                      .queued_ahead = 1,
                      .order = write_order,
                      .accept = accept_result,
                      .user = self};
    TRY(queue_policy_create((queue_rules){.task_count = TASKS}, (size_t)root->context->size, memory,
                            &plan.policy, error));
    if (self->copies_race)
        plan.policy = (pool_policy){.next = next_copy, .hear = ignore_news, .self = self};
    plan.policy.speeds = self->root_is_slow ? pace_create(MOST_RANKS, memory) : NULL;
    for (int rank = 0; self->root_is_slow && rank < root->context->size; rank++)
        pace_set_speed(plan.policy.speeds, rank, rank == ROOT ? 1 : 10);
    self->root = root;
    return pool_run(root, &plan, error);
}

static covey_error run_job(trial *self)
{
    const job_stage stages[] = {{&trial_stage, self}, {0}};
    covey_error outcome = {0};
    if (self->context->rank != ROOT) {
        worker_serve(self->context, stages, &outcome);
        return outcome;
    }
    coordinator root;
    arena memory = {0};
    outcome.status = coordinator_begin(&root, self->context, stages, 2, (listener){0}, &outcome);
    recorder_observe(&root.record, (span_observer){.span = count_if_done, .user = self});
    for (size_t stage = 0; outcome.status == COVEY_OK && stage < self->stages; stage++)
        outcome.status = run_stage(self, &root, 77 + stage, &memory, &outcome);
    coordinator_dismiss(&root, &outcome);
    for (int rank = 0; rank < self->context->size; rank++)
        self->passed_over[rank] = root.workers[rank].passed_over;
    coordinator_release(&root);
    arena_release(&memory);
    return outcome;
}

static trial healthy(covey_context *context)
{
    return (trial){.context = context,
                   .failing_task = NOBODY,
                   .rank_that_refuses = NOBODY,
                   .rank_that_freezes = NOBODY,
                   .stages = 1};
}

static void check_all_accepted(const trial *self)
{
    for (size_t task = 0; self->context->rank == ROOT && task < TASKS; task++)
        CHECK(self->accepted[task] == self->stages && self->recorded_as_done[task] == self->stages);
}

static void each_stage_gets_each_result_once(covey_context *context)
{
    trial self = healthy(context);
    self.stages = 2;
    CHECK(run_job(&self).status == COVEY_OK);
    check_all_accepted(&self);
    CHECK(covey_context_lost_ranks(context, NULL) == 0);
}

static void a_task_is_done_once_however_many_copies_finish(covey_context *context)
{
    trial self = healthy(context);
    self.copies_race = true;
    CHECK(run_job(&self).status == COVEY_OK);
    check_all_accepted(&self);
}

/* It gets a task on trial every two seconds at most, and the plan alone allows four in hand. */
static void a_slow_root_computes_only_if_it_is_alone(covey_context *context)
{
    trial self = healthy(context);
    self.root_is_slow = true;
    double started = clock_now();
    CHECK(run_job(&self).status == COVEY_OK);
    check_all_accepted(&self);
    if (context->rank == ROOT && context->size > 1)
        CHECK((double)self.done_by_root <= (clock_now() - started) / 2 && self.most_in_hand > 4);
}

static void a_slow_root_stands_in_for_its_only_frozen_worker(covey_context *context)
{
    pid_t frozen = process_of_rank(1);
    trial self = healthy(context);
    self.root_is_slow = true;
    self.rank_that_freezes = 1;
    CHECK(run_job(&self).status == COVEY_OK);
    check_all_accepted(&self);
    if (context->rank == ROOT)
        kill(frozen, SIGCONT);
    each_stage_gets_each_result_once(context);
}

static void every_rank_learns_of_a_failed_task(covey_context *context)
{
    trial self = healthy(context);
    self.failing_task = 11;
    covey_error outcome = run_job(&self);
    CHECK(outcome.status == COVEY_FAILED && strstr(outcome.message, "task 11 broke"));
}

static void every_rank_learns_of_a_refused_setup(covey_context *context)
{
    trial self = healthy(context);
    self.rank_that_refuses = context->size - 1;
    covey_error outcome = run_job(&self);
    CHECK(outcome.status == COVEY_BAD_INPUT && strstr(outcome.message, "no such file"));
    CHECK((strncmp(outcome.message, "rank ", 5) == 0) == (context->size > 1));
}

static void a_request_to_stop_is_spent_on_one_job(covey_context *context)
{
    trial self = healthy(context);
    covey_context_stop(context);
    CHECK(run_job(&self).status == COVEY_STOPPED);
    each_stage_gets_each_result_once(context);
}

static void a_frozen_rank_is_given_up_and_rejoins_later(covey_context *context)
{
    int last = context->size - 1;
    pid_t frozen = process_of_rank(last);
    trial self = healthy(context);
    self.rank_that_freezes = last;
    CHECK(run_job(&self).status == COVEY_OK);
    check_all_accepted(&self);
    if (context->rank == ROOT) {
        const int *lost;
        CHECK(covey_context_lost_ranks(context, &lost) == 1 && lost[0] == last);
        CHECK(self.passed_over[last] && !self.passed_over[ROOT]);
        kill(frozen, SIGCONT);
    }
    each_stage_gets_each_result_once(context);
}

int main(void)
{
    covey_context *context = ranks_begin();
    each_stage_gets_each_result_once(context);
    a_task_is_done_once_however_many_copies_finish(context);
    a_slow_root_computes_only_if_it_is_alone(context);
    every_rank_learns_of_a_failed_task(context);
    every_rank_learns_of_a_refused_setup(context);
    a_request_to_stop_is_spent_on_one_job(context);
    if (context->size == 2)
        a_slow_root_stands_in_for_its_only_frozen_worker(context);
    if (context->size > 2)
        a_frozen_rank_is_given_up_and_rejoins_later(context);
    return ranks_end(context);
}
