#include "src/runtime/rounds.h"

#include "src/base/random.h"
#include "src/base/sizes.h"

#include <math.h>
#include <stdlib.h>

static const double REVIEW_SECONDS = 5e-3;

/* A round has stalled when it has had no result for PATIENCE_SECONDS, and PATIENCE_FACTOR times as
 * long as its latest one took to come. */
static const double PATIENCE_SECONDS = 1, PATIENCE_FACTOR = 4;

/* A healthy rank may miss every round for a moment, while something else has its core. */
static const double NOTABLE_ABSENCE_SECONDS = 0.5;

/* A healthy rank may also miss every round by a hair, as the partner of a quicker one does. So a
 * rank only lags if its steps take this many times as long as those of any rank that was in time.
 */
static const double LENIENCE = 2.5;

enum { FEWEST_UNTHINNED_ROUNDS = 64 };

typedef struct round_seat {
    uint64_t ticket;   /* of the order that the rank has in this round; 0 for none */
    double ordered_at; /* on the context's clock */
    size_t results;
    bool declined; /* the plan had nothing more for it */
} round_seat;

typedef struct round_arrears {
    double seconds; /* of the rounds in which the rank lagged */

    /* A round that it missed, and by which its late answer will be judged. */
    uint64_t ticket;
    double ordered_at, step_limit, round_seconds;
} round_arrears;

typedef struct {
    rounds *series;
    const round_plan *plan;
    double start, latest_result; /* 0 before the first result */
    double slowest_step;
    task_label label;
    size_t ranks_heard;
    bool stalled, enough;
} round_state;

covey_status rounds_begin(rounds *series, coordinator *root, covey_error *error)
{
    size_t ranks = (size_t)root->context->size;
    *series = (rounds){.root = root,
                       .missed = calloc(ranks, sizeof *series->missed),
                       .arrears = calloc(ranks, sizeof *series->arrears),
                       .seats = calloc(ranks, sizeof *series->seats)};
    return series->missed && series->arrears && series->seats ? COVEY_OK : NO_MEMORY(error);
}

static round_turn turn_of(const round_state *self, int rank)
{
    return (round_turn){.rank = rank,
                        .number = self->series->seats[rank].results,
                        .has_quorum = self->ranks_heard >= self->plan->quorum,
                        .stalled = self->stalled};
}

static void offer_work(const round_state *self, int rank)
{
    coordinator *root = self->series->root;
    const worker_state *member = &root->workers[rank];
    round_seat *seat = &self->series->seats[rank];
    seat->declined = false;
    if (!member->ready || member->unanswered >= ROUND_CREDIT || seat->ticket)
        return;
    const round_plan *plan = self->plan;
    assignment task = {
        .phase = plan->phase, .task = plan->task, .threads = member->threads, .label = self->label};
    seat->declined = !plan->order(plan->user, turn_of(self, rank), &task.order);
    seat->ordered_at = context_now(root->context);
    if (!seat->declined)
        seat->ticket = coordinator_assign(root, rank, &task);
    buffer_release(&task.order);
}

/* The root comes last, as its own task would compete with sending the others theirs. */
static void offer_work_to_all(const round_state *self)
{
    for (int rank = self->series->root->context->size - 1; rank >= 0; rank--)
        offer_work(self, rank);
}

/* Any time for which the root left the answer unread is not the rank's fault. */
static double step_seconds(const worker_event *answer, double ordered_at)
{
    return (answer->timing.end - ordered_at) / fmax((double)answer->timing.steps, 1);
}

static void judge_if_late(round_arrears *owed, const worker_event *event)
{
    bool is_answer = event->kind == EVENT_DONE || event->kind == EVENT_CANCELLED;
    if (is_answer && event->ticket == owed->ticket &&
        step_seconds(event, owed->ordered_at) > owed->step_limit)
        owed->seconds += owed->round_seconds;
}

static covey_status handle(round_state *self, worker_event *event, covey_error *error)
{
    round_seat *seat = &self->series->seats[event->rank];
    bool makes_quorum = false;
    judge_if_late(&self->series->arrears[event->rank], event);
    if (event->kind == EVENT_DONE && event->ticket == seat->ticket) {
        round_turn turn = turn_of(self, event->rank);
        if (seat->results++ == 0)
            makes_quorum = ++self->ranks_heard == self->plan->quorum;
        seat->ticket = 0;
        self->slowest_step = fmax(self->slowest_step, step_seconds(event, seat->ordered_at));
        self->latest_result = clock_now();
        TRY(self->plan->accept(self->plan->user, turn, &event->body, &self->enough, error));
    }
    if (self->enough)
        return COVEY_OK;
    if (makes_quorum)
        offer_work_to_all(self);
    else if (!seat->declined)
        offer_work(self, event->rank);
    return COVEY_OK;
}

static bool is_overdue(const round_state *self)
{
    return self->latest_result > 0 &&
           clock_now() - self->latest_result >
               PATIENCE_SECONDS + PATIENCE_FACTOR * (self->latest_result - self->start);
}

static void warn_once(rounds *series, int first, int count)
{
    if (series->warned)
        return;
    series->warned = true;
    const listener *audience = &series->root->audience;
    if (count == 1)
        listener_warn(audience,
                      "rank %d is far behind, and the others' results are not enough; the job "
                      "goes on slowly. A larger --tolerate would avoid that.",
                      first);
    else
        listener_warn(audience,
                      "rank %d and %d more are far behind, which is more than are tolerated; the "
                      "job goes on slowly. A larger --tolerate would avoid that.",
                      first, count - 1);
}

/* After a quiet poll, when the coordinator knows who is silent. */
static covey_status review(round_state *self, covey_error *error)
{
    const coordinator *root = self->series->root;
    int awaited = 0, silent = 0, first = ROOT;
    for (int rank = root->context->size - 1; rank >= 0; rank--) {
        if (self->series->seats[rank].declined)
            continue;
        awaited++;
        silent += coordinator_is_silent(root, rank);
        first = rank;
    }
    if (awaited == 0 && self->stalled)
        return FAIL(error, COVEY_FAILED, "every rank has answered, yet a round is incomplete");
    if (!self->stalled && (silent == awaited || is_overdue(self))) {
        self->stalled = true;
        self->enough = self->plan->preparatory;
        if (awaited > 0 && !self->enough)
            warn_once(self->series, first, awaited);
    }
    if (self->stalled && !self->enough)
        offer_work_to_all(self);
    return COVEY_OK;
}

static covey_status gather(round_state *self, covey_error *error)
{
    offer_work_to_all(self);
    for (double next_review = self->start + REVIEW_SECONDS; !self->enough;) {
        worker_event event;
        TRY(coordinator_poll(self->series->root, next_review - clock_now(), &event, error));
        if (event.kind == EVENT_QUIET) {
            TRY(review(self, error));
            next_review = clock_now() + REVIEW_SECONDS;
            continue;
        }
        covey_status status = handle(self, &event, error);
        buffer_release(&event.body);
        TRY(status);
    }
    return COVEY_OK;
}

static bool has_missed(const round_seat *seat)
{
    return seat->results == 0 && !seat->declined;
}

/* A rank stands out once the time for which it has lagged is nearer to all of it
 * than to the ranks' mean. The root never does, as every round waits for it. */
static void mark_laggards(rounds *series)
{
    coordinator *root = series->root;
    int ranks = root->context->size;
    double mean = 0;
    for (int rank = 0; rank < ranks; rank++)
        mean += series->arrears[rank].seconds / ranks;
    double notable = fmax((mean + series->seconds) / 2, NOTABLE_ABSENCE_SECONDS);
    for (int rank = ROOT + 1; rank < ranks; rank++)
        if (has_missed(&series->seats[rank]))
            root->workers[rank].passed_over |=
                series->arrears[rank].seconds > notable || coordinator_is_silent(root, rank);
}

/* A rank that is a whole round behind lags for certain. */
static void note_miss(const round_state *self, int rank, double seconds)
{
    rounds *series = self->series;
    const round_seat *seat = &series->seats[rank];
    round_arrears *owed = &series->arrears[rank];
    series->missed[rank]++;
    if (!seat->ticket || series->root->workers[rank].unanswered > 1)
        owed->seconds += seconds;
    else
        *owed = (round_arrears){.seconds = owed->seconds,
                                .ticket = seat->ticket,
                                .ordered_at = seat->ordered_at,
                                .step_limit = LENIENCE * self->slowest_step,
                                .round_seconds = seconds};
}

static void leave_the_rest_behind(const round_state *self)
{
    rounds *series = self->series;
    double seconds = clock_now() - self->start;
    for (int rank = 0; rank < series->root->context->size; rank++) {
        const round_seat *seat = &series->seats[rank];
        if (seat->ticket)
            coordinator_cancel(series->root, rank, seat->ticket);
        if (has_missed(seat))
            note_miss(self, rank, seconds);
    }
    series->count++;
    series->seconds += seconds;
    mark_laggards(series);
}

/* The chance falls as 1 / round, so the trace grows with the logarithm of their number. A fixed
 * stride would keep missing the same one of several operators that take turns. */
bool round_is_traced(uint64_t round, int ranks)
{
    size_t unthinned = size_max(UNTHINNED_SPANS / (size_t)ranks, FEWEST_UNTHINNED_ROUNDS);
    return random_fraction(random_derive(0, round)) * (double)round < (double)unthinned;
}

static task_label label_round(const rounds *series, const round_plan *plan)
{
    if (plan->preparatory)
        return (task_label){.family = plan->family};
    return (task_label){.family = plan->family,
                        .in_round = true,
                        .round = series->count,
                        .untraced = !round_is_traced(series->count, series->root->context->size)};
}

covey_status rounds_run(rounds *series, const round_plan *plan, covey_error *error)
{
    memset(series->seats, 0, (size_t)series->root->context->size * sizeof *series->seats);
    round_state self = {
        .series = series, .plan = plan, .start = clock_now(), .label = label_round(series, plan)};
    covey_status status = gather(&self, error);
    if (!plan->preparatory)
        leave_the_rest_behind(&self);
    return status;
}

void rounds_release(rounds *series)
{
    free(series->missed);
    free(series->arrears);
    free(series->seats);
    *series = (rounds){0};
}
