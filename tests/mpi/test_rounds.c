/* Rounds on real ranks, with real signals. Every rank runs each job; the root checks it. */
#include "src/base/sizes.h"
#include "src/runtime/rounds.h"
#include "tests/support/ranks.h"

#include <math.h>
#include <signal.h>

enum { LARGE_ORDER = 100000 }; /* bytes: MPI holds on to it until the rank takes it */

typedef struct {
    coordinator root;
    rounds series;
    pid_t last_process;
    int last_rank;

    size_t needed, order_bytes, quorum;
    bool wakes_when_stalled, prepares;
    double own_seconds, last_seconds; /* that a round takes the others, and the last rank */
    size_t results, stalled_results, warnings;
    bool heard_last, root_stalled;
} trial;

static covey_status take_setup(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)state;
    (void)setup;
    (void)reply;
    (void)error;
    return COVEY_OK;
}

static covey_status echo_round(void *state, const task_call *call, covey_error *error)
{
    (void)state;
    (void)error;
    cursor order = call->order;
    buffer_put_u64(call->result, cursor_u64(&order));
    double seconds = cursor_f64(&order);
    if (seconds > 0)
        clock_sleep(seconds);
    return COVEY_OK;
}

static const stage_kind trial_stage = {"trial", take_setup, echo_round, NULL};

static bool write_order(void *user, round_turn turn, buffer *order)
{
    trial *self = user;
    if (turn.stalled && self->wakes_when_stalled)
        kill(self->last_process, SIGCONT);
    buffer_put_u64(order, self->series.count);
    buffer_put_f64(order, turn.rank == self->last_rank ? self->last_seconds : self->own_seconds);
    if (self->order_bytes > 0)
        memset(buffer_extend(order, self->order_bytes, 1), 0, self->order_bytes);
    return turn.number == 0 || (turn.number == 1 && self->quorum > 0 && turn.has_quorum);
}

static covey_status accept_result(void *user, round_turn turn, buffer *result, bool *enough,
                                  covey_error *error)
{
    (void)error;
    trial *self = user;
    cursor echo = cursor_over(result);
    CHECK(cursor_u64(&echo) == self->series.count);
    CHECK(turn.number == 0 || (self->quorum > 0 && self->results >= self->quorum));
    self->stalled_results += turn.stalled;
    self->heard_last |= turn.rank == self->last_rank;
    *enough = ++self->results == self->needed;
    return COVEY_OK;
}

static covey_status run_round(trial *self, size_t needed)
{
    self->needed = needed;
    self->results = 0;
    self->heard_last = false;
    round_plan plan = {.phase = PHASE_GRADIENT,
                       .preparatory = self->prepares,
                       .quorum = self->quorum,
                       .order = write_order,
                       .accept = accept_result,
                       .user = self};
    return rounds_run(&self->series, &plan, NULL);
}

static void run_rounds(trial *self, size_t count, int needed)
{
    for (size_t i = 0; i < count; i++)
        CHECK(run_round(self, (size_t)needed) == COVEY_OK && self->results == (size_t)needed);
}

static void count_warning(void *user, covey_event event, const char *text, double fraction)
{
    (void)fraction;
    trial *self = user;
    CHECK(event == COVEY_EVENT_WARNING && strstr(text, "far behind"));
    self->warnings++;
}

static void run_job(covey_context *context, void (*lead)(trial *self, int ranks))
{
    trial self = {.last_rank = context->size - 1,
                  .last_process = process_of_rank(context->size - 1)};
    const job_stage stages[] = {{&trial_stage, NULL}, {0}};
    if (context->rank != ROOT) {
        CHECK(worker_serve(context, stages, NULL) == COVEY_OK);
        return;
    }
    CHECK(coordinator_begin(&self.root, context, stages, 2, (listener){count_warning, &self},
                            NULL) == COVEY_OK);
    CHECK(rounds_begin(&self.series, &self.root, NULL) == COVEY_OK);
    CHECK(coordinator_set_up(&self.root, &trial_stage, NULL, NULL) == COVEY_OK);
    lead(&self, context->size);
    coordinator_dismiss(&self.root, &(covey_error){0});
    CHECK(covey_context_lost_ranks(context, NULL) == 0);
    rounds_release(&self.series);
    coordinator_release(&self.root);
}

static void waiting_for_all_passes_nobody_over(trial *self, int ranks)
{
    run_rounds(self, 50, ranks);
    for (int rank = 0; rank < ranks; rank++)
        CHECK(!self->root.workers[rank].passed_over && self->series.missed[rank] == 0);
    CHECK(self->root.record.about.span_count == 50 * (size_t)ranks);
}

static void idle_ranks_are_asked_again_at_the_quorum(trial *self, int ranks)
{
    self->quorum = (size_t)ranks;
    run_rounds(self, 20, 2 * ranks);
    CHECK(self->stalled_results < 10 * (size_t)ranks); /* a busy machine may stall a few rounds */
}

static void a_round_that_can_never_end_fails(trial *self, int ranks)
{
    CHECK(run_round(self, (size_t)ranks + 1) == COVEY_FAILED);
    run_rounds(self, 1, ranks);
}

static void a_long_run_has_a_thinned_trace(trial *self, int ranks)
{
    size_t expected = 0;
    self->series.count = (uint64_t)4 * UNTHINNED_SPANS;
    for (uint64_t i = 0; i < 400; i++)
        expected += round_is_traced(self->series.count + i, ranks);
    run_rounds(self, 400, ranks);
    CHECK(self->root.record.about.span_count == expected && expected > 70 && expected < 130);
}

static void thinning_is_bounded_and_favours_no_turn(void)
{
    enum { RANKS = 64, WHOLE = UNTHINNED_SPANS / RANKS, TURNS = 4 };
    size_t kept[TURNS] = {0};
    for (uint64_t round = 0; round < WHOLE; round++)
        CHECK(round_is_traced(round, RANKS));
    for (uint64_t round = WHOLE; round < (uint64_t)WHOLE << 12; round++)
        kept[round % TURNS] += round_is_traced(round, RANKS);
    for (size_t turn = 0; turn < TURNS; turn++)
        CHECK(fabs((double)kept[turn] / (WHOLE * log(1 << 12) / TURNS) - 1) < 0.15);
}

static void coming_last_for_a_moment_passes_nobody_over(trial *self, int ranks)
{
    run_rounds(self, 1, ranks);
    double start = clock_now();
    run_rounds(self, 10, ranks - 1);
    for (int rank = 0; rank < ranks && clock_now() - start < 0.5; rank++)
        CHECK(!self->root.workers[rank].passed_over);
}

static void missing_every_round_narrowly_is_not_lagging(trial *self, int ranks)
{
    run_rounds(self, 1, ranks);
    self->own_seconds = 0.2;
    self->last_seconds = 0.25;
    while (self->series.missed[self->last_rank] < 4)
        run_rounds(self, 1, ranks - 1);
    CHECK(!self->root.workers[self->last_rank].passed_over);
}

static void a_slow_rank_is_passed_over(trial *self, int ranks)
{
    run_rounds(self, 1, ranks);
    self->own_seconds = 0.05;
    self->last_seconds = 0.5;
    for (int i = 0; i < 200 && !self->root.workers[self->last_rank].passed_over; i++)
        run_rounds(self, 1, ranks - 1);
    CHECK(self->root.workers[self->last_rank].passed_over);
}

static rank_pace pace_of_last(const trial *self)
{
    return pace_of(self->series.paces, self->last_rank, 0, 0);
}

static void make_last_rank_stuck(trial *self, int ranks)
{
    run_rounds(self, 1, ranks);
    self->own_seconds = 0.05;
    self->last_seconds = 0.5;
    for (int i = 0; i < 400 && pace_of_last(self) != PACE_STUCK; i++)
        run_rounds(self, 1, ranks - 1);
    CHECK(pace_of_last(self) == PACE_STUCK);
}

/* A busy machine may still stall such a round now and then. */
static void a_preparatory_round_waits_for_a_rank_that_was_stuck(trial *self, int ranks)
{
    make_last_rank_stuck(self, ranks);
    self->prepares = true;
    for (int i = 0; i < 20 && !self->heard_last; i++)
        CHECK(run_round(self, (size_t)ranks) == COVEY_OK);
    CHECK(self->heard_last);
}

static void a_slow_rank_is_stuck_until_it_recovers(trial *self, int ranks)
{
    make_last_rank_stuck(self, ranks);
    self->last_seconds = 0.025; /* trust returns with time, however many rounds pass */
    for (int i = 0; i < 400 && pace_of_last(self) != PACE_PROMPT; i++)
        run_rounds(self, 1, ranks - 1);
    CHECK(pace_of_last(self) == PACE_PROMPT);
}

static void a_round_stalls_on_a_rank_that_answers_but_is_far_behind(trial *self, int ranks)
{
    run_rounds(self, 1, ranks);
    self->last_seconds = 3;
    run_rounds(self, 1, ranks);
    CHECK(self->warnings == 1 && self->stalled_results > 0);
}

static void a_stopped_rank_costs_no_memory_and_rejoins_mid_round(trial *self, int ranks)
{
    mailbox *mail = &self->root.context->mail;
    self->order_bytes = LARGE_ORDER;
    self->wakes_when_stalled = true;
    for (int spell = 0; spell < 2; spell++) {
        run_rounds(self, 1, ranks);
        ranks_freeze(self->last_process);
        for (int i = 0; i < 200; i++) {
            run_rounds(self, 1, ranks - 1);
            CHECK(self->root.workers[self->last_rank].unanswered <= ROUND_CREDIT);
            CHECK(mailbox_unsent(mail, self->last_rank) <= (size_t)2 * ROUND_CREDIT);
        }
        while (!self->root.workers[self->last_rank].passed_over)
            run_rounds(self, 1, ranks - 1);
        CHECK(self->series.missed[self->last_rank] > 100);

        run_rounds(self, 1, ranks);
        CHECK(self->heard_last && self->warnings == 1);
    }
}

static void check_long_silence(void *user, const span *timed)
{
    trial *self = user;
    if (timed->phase != PHASE_SILENT || timed->end - timed->start < STALL_SECONDS)
        return;
    CHECK(timed->rank == ROOT);
    self->root_stalled = true;
}

static covey_status end_loop(void *done, covey_error *error)
{
    (void)error;
    *(bool *)done = true;
    return COVEY_OK;
}

/* A look that finds a message is not a stall, so it may take several. */
static void a_job_suspended_within_a_look_blames_no_worker(trial *self, int ranks)
{
    self->own_seconds = 0.05;
    for (int i = 0; i < 20 && !self->root_stalled; i++) {
        run_rounds(self, 1, ranks);
        recorder_observe(&self->root.record, (span_observer){check_long_silence, NULL, self});
        ranks_freeze(self->last_process);
        run_rounds(self, 1, ranks - 1);
        ranks_stall_in_next_look();
        bool idle = false;
        event_loop loop = {.review = end_loop, .done = &idle, .user = &idle};
        CHECK(coordinator_run(&self->root, &loop, NULL) == COVEY_OK);
        recorder_observe(&self->root.record, (span_observer){0});
        kill(self->last_process, SIGCONT);
    }
    CHECK(self->root_stalled);
}

int main(void)
{
    covey_context *context = ranks_begin();
    run_job(context, waiting_for_all_passes_nobody_over);
    run_job(context, idle_ranks_are_asked_again_at_the_quorum);
    run_job(context, a_round_that_can_never_end_fails);
    if (context->size == 1) {
        thinning_is_bounded_and_favours_no_turn();
        run_job(context, a_long_run_has_a_thinned_trace);
    } else {
        run_job(context, coming_last_for_a_moment_passes_nobody_over);
        run_job(context, missing_every_round_narrowly_is_not_lagging);
        run_job(context, a_slow_rank_is_passed_over);
        run_job(context, a_slow_rank_is_stuck_until_it_recovers);
        run_job(context, a_preparatory_round_waits_for_a_rank_that_was_stuck);
        run_job(context, a_round_stalls_on_a_rank_that_answers_but_is_far_behind);
        run_job(context, a_stopped_rank_costs_no_memory_and_rejoins_mid_round);
        run_job(context, a_job_suspended_within_a_look_blames_no_worker);
    }
    return ranks_end(context);
}
