#include "src/runtime/rounds.h"

#include "src/base/random.h"
#include "src/base/sizes.h"

#include <math.h>

static const double REVIEW_SECONDS = 5e-3;

/* A healthy rank may miss every round for a moment, while something else has its core. */
static const double NOTABLE_ABSENCE_SECONDS = 0.5;

/* In seconds. Later, a relay gets as long as recent rounds have taken. */
static const double FIRST_RELAY_PATIENCE = 0.25, NEWEST_ROUND_WEIGHT = 0.2;

enum { FEWEST_UNTHINNED_ROUNDS = 64 };

typedef struct round_seat {
    uint64_t ticket;   /* of the order that the rank has in this round; 0 for none */
    double ordered_at; /* on the context's clock */
    size_t results;
    bool declined; /* the plan had nothing more for it */
} round_seat;

typedef struct round_record {
    double seconds_late; /* of the rounds that the rank missed by being slow */
    bool missed_latest;

    /* A round that it missed, and by which its answer will be judged. */
    uint64_t ticket;
    double ordered_at, slowest_step, round_seconds;
} round_record;

typedef struct {
    rounds *series;
    const round_plan *plan;
    double start;
    double latest_seconds; /* until the latest result; 0 before the first */
    double slowest_step;   /* of the ranks that were in time */
    task_label label;
    size_t ranks_heard;
    bool stalled, enough;
} round_state;

covey_status rounds_begin(rounds *series, coordinator *root, covey_error *error)
{
    size_t ranks = (size_t)root->context->size;
    *series = (rounds){.root = root};
    series->missed = ARENA_ARRAY(&series->memory, uint64_t, ranks);
    series->paces = pace_create(ranks, &series->memory);
    series->records = ARENA_ARRAY(&series->memory, round_record, ranks);
    series->seats = ARENA_ARRAY(&series->memory, round_seat, ranks);
    series->relays = relay_tree_create(ranks, &series->memory);
    return series->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

static round_turn turn_of(const round_state *self, int rank)
{
    return (round_turn){.rank = rank,
                        .number = self->series->seats[rank].results,
                        .has_quorum = self->ranks_heard >= self->plan->quorum,
                        .stalled = self->stalled};
}

/* A healthy rank may still owe an answer to a cancelled order, or have missed the latest round. */
static bool makes_a_good_relay(rounds *series, int rank)
{
    return pace_of(series->paces, rank, 0, 0) == PACE_PROMPT &&
           !(series->records[rank].missed_latest && series->root->workers[rank].unanswered > 0);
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
    if (!seat->declined && plan->input)
        relay_direct(&self->series->relays, rank, makes_a_good_relay(self->series, rank),
                     &task.order);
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

/* For a round of `seconds` that the rank missed, having done `share` of its work by the end. */
static void note_share(rounds *series, int rank, double share, double seconds)
{
    pace_note(series->paces, rank, share * seconds, seconds, true);
    if (pace_is_slow(series->paces, share))
        series->records[rank].seconds_late += seconds;
}

/* A healthy rank may miss every round by a hair, as the partner of a quicker one does. Only its
 * answer tells it from a slow one. */
static void judge_if_late(rounds *series, const worker_event *event)
{
    const round_record *missed = &series->records[event->rank];
    bool is_answer = event->kind == EVENT_DONE || event->kind == EVENT_CANCELLED;
    if (!is_answer || event->ticket != missed->ticket)
        return;
    double step = step_seconds(event, missed->ordered_at);
    double share = step > missed->slowest_step ? missed->slowest_step / step : 1;
    note_share(series, event->rank, share, missed->round_seconds);
}

static covey_status hear(void *user, worker_event *event, covey_error *error)
{
    round_state *self = user;
    round_seat *seat = &self->series->seats[event->rank];
    bool makes_quorum = false;
    pace_set_silent(self->series->paces, event->rank, false);
    judge_if_late(self->series, event);
    if (event->kind == EVENT_DONE && event->ticket == seat->ticket) {
        round_turn turn = turn_of(self, event->rank);
        if (seat->results++ == 0)
            makes_quorum = ++self->ranks_heard == self->plan->quorum;
        seat->ticket = 0;
        self->slowest_step = fmax(self->slowest_step, step_seconds(event, seat->ordered_at));
        self->latest_seconds = clock_now() - self->start;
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

void rounds_warn_of_laggards(rounds *series, int first, int count)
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

/* The ranks that are awaited should take as long as the latest result did. */
static covey_status review(void *user, covey_error *error)
{
    round_state *self = user;
    const coordinator *root = self->series->root;
    pace_estimator *paces = self->series->paces;
    double seconds = clock_now() - self->start;
    int awaited = 0, stuck = 0, first = ROOT;
    for (int rank = root->context->size - 1; rank >= 0; rank--) {
        pace_set_silent(paces, rank, root->workers[rank].silent);
        if (self->series->seats[rank].declined)
            continue;
        awaited++;
        stuck += pace_of(paces, rank, self->latest_seconds, seconds) == PACE_STUCK;
        first = rank;
    }
    if (awaited == 0 && self->stalled)
        return FAIL(error, COVEY_FAILED, "every rank has answered, yet a round is incomplete");
    if (!self->stalled && stuck == awaited && !self->plan->among_peers) {
        self->stalled = true;
        self->enough = self->plan->preparatory;
        if (awaited > 0 && !self->enough)
            rounds_warn_of_laggards(self->series, first, awaited);
    }
    if (self->stalled && !self->enough)
        offer_work_to_all(self);
    return COVEY_OK;
}

static bool has_missed(const round_seat *seat)
{
    return seat->results == 0 && !seat->declined;
}

/* A rank stands out once the time for which it was late is nearer to all of it than to
 * the ranks' mean. The root never does, as every round waits for it. */
static void mark_laggards(rounds *series)
{
    coordinator *root = series->root;
    int ranks = root->context->size;
    double mean = 0;
    for (int rank = 0; rank < ranks; rank++)
        mean += series->records[rank].seconds_late / ranks;
    double notable = fmax((mean + series->seconds) / 2, NOTABLE_ABSENCE_SECONDS);
    for (int rank = ROOT + 1; rank < ranks; rank++)
        if (has_missed(&series->seats[rank]))
            root->workers[rank].passed_over |=
                series->records[rank].seconds_late > notable || root->workers[rank].silent;
}

/* A rank that is a whole round behind did nothing of this one. */
static void note_miss(const round_state *self, int rank, double seconds)
{
    rounds *series = self->series;
    const round_seat *seat = &series->seats[rank];
    round_record *record = &series->records[rank];
    series->missed[rank]++;
    if (!seat->ticket || series->root->workers[rank].unanswered > 1)
        note_share(series, rank, 0, seconds);
    else
        *record = (round_record){.seconds_late = record->seconds_late,
                                 .ticket = seat->ticket,
                                 .ordered_at = seat->ordered_at,
                                 .slowest_step = self->slowest_step,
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
        else
            pace_note(series->paces, rank, seconds, seconds, true);
        series->records[rank].missed_latest = has_missed(seat);
    }
    series->count++;
    series->seconds += seconds;
    series->recent += (series->recent > 0 ? NEWEST_ROUND_WEIGHT : 1) * (seconds - series->recent);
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

/* The root's own set-up would empty its depot. */
static covey_status offer_input(rounds *series, buffer *input, covey_error *error)
{
    coordinator *root = series->root;
    double patience = series->recent > 0 ? series->recent : FIRST_RELAY_PATIENCE;
    covey_status status = coordinator_await_ready(root, ROOT, error);
    if (status == COVEY_OK)
        status = relay_begin(&series->relays, root->context->depot, coordinator_new_sum(root),
                             input, patience, error);
    buffer_release(input);
    return status;
}

covey_status rounds_run(rounds *series, const round_plan *plan, covey_error *error)
{
    if (plan->input)
        TRY(offer_input(series, plan->input, error));
    memset(series->seats, 0, (size_t)series->root->context->size * sizeof *series->seats);
    if (plan->preparatory) /* it would end at once without a rank that was stuck earlier */
        pace_forget(series->paces);
    round_state self = {
        .series = series, .plan = plan, .start = clock_now(), .label = label_round(series, plan)};
    offer_work_to_all(&self);
    event_loop loop = {hear,         review, REVIEW_SECONDS, REVIEW_SECONDS, .done = &self.enough,
                       .user = &self};
    covey_status status = coordinator_run(series->root, &loop, error);
    if (!plan->preparatory)
        leave_the_rest_behind(&self);
    return status;
}

void rounds_release(rounds *series)
{
    buffer_release(&series->relays.input);
    arena_release(&series->memory);
    *series = (rounds){0};
}
