#include "src/runtime/crew.h"

#include "src/base/order.h"

#include <math.h>
#include <stdlib.h>

static const double REVIEW_SECONDS = 5e-3;

/* Doing without one of N ranks costs the others N / (N - 1), so a rank is late a little beyond
 * that, or beyond the noise between healthy nodes. It goes once it has cost about what moving its
 * blocks will. */
static const double LEAST_LATE_FACTOR = 1.7, LATE_MARGIN = 1.2, PATIENCE_SECONDS = 0.25;

/* Messages and waking threads add about this much to any task, on a healthy rank too. */
static const double TASK_OVERHEAD_SECONDS = 4e-3;

/* Loading blocks may wait for a disk, and heartbeats tell of progress only now and then. */
static const double CATCHING_UP_GRACE = 1.5, SECONDS_PER_STEP = 1e-3;

/* An absent rank must keep up for this long. It doubles for one that is soon late again. */
static const double SHORTEST_TRIAL = 0.25, LONGEST_TRIAL = 16, TRIALS_UNTIL_TRUSTED = 8;

/* A part can go astray, as when its receiver is still leaving the last job. Then a new attempt
 * follows after this long, and each further one waits twice as long. */
static const double FIRST_FINISHING_LIMIT = 10;

/* The usual rate is averaged over about this long. */
static const double RATE_MEMORY_SECONDS = 0.25;

/* Every step waits on the root. After a late rehearsal it rests for this many times as long. */
static const double ROOT_REST = 8;

static const double NOTABLE_ABSENCE_SECONDS = 1;

typedef struct {
    uint64_t summing, finishing; /* the tickets of tasks that are out, or 0 */
    double ordered_at;           /* on the context's clock */
    double progress;             /* in seconds of a typical core */
    double work, seconds;        /* of its latest sum, without catching up */

    double changed_at;   /* when it last left or came back */
    double prompt_since; /* while it is absent */
    double trial_seconds, absent_seconds;
} crew_member;

struct crew {
    rounds *series;
    coordinator *root;
    roster team;
    bool *absent;
    buffer absentees; /* of uint64_t, in `memory` and never grown */
    crew_member *members;

    /* Steps differ, so a rank's work counts as the time that it takes the median holder of blocks
     * in the same step. */
    pace_estimator *paces;
    double *rates, usual_rate; /* work in a second; the latter over recent steps, or 0 */

    size_t most_slices, slice_count;
    uint32_t family;
    uint64_t grouping;
    size_t displaced_blocks, moved_blocks;

    /* The attempt in hand. */
    const crew_step *step;
    bool regroups; /* it is the first of its grouping, so some ranks have much to catch up on */
    bool is_over, is_abandoned;
    size_t sums_out, finishes_out;
    size_t holders_in;      /* of the sums that are in, those over some blocks */
    double slowest_seconds; /* of those */
    double began_at, finishing_limit;
    double root_rests_until;
};

crew *crew_make(rounds *series, size_t blocks, size_t most_slices, arena *memory)
{
    size_t ranks = (size_t)series->root->context->size;
    crew made = {.series = series,
                 .root = series->root,
                 .absent = ARENA_ARRAY(memory, bool, ranks),
                 .absentees.data = arena_alloc(memory, ranks, sizeof(uint64_t)),
                 .members = ARENA_ARRAY(memory, crew_member, ranks),
                 .paces = pace_create(ranks, memory),
                 .rates = ARENA_ARRAY(memory, double, ranks),
                 .finishing_limit = FIRST_FINISHING_LIMIT,
                 .most_slices = size_min(most_slices, EXCHANGE_SLICE_LIMIT),
                 .family = coordinator_new_families(series->root, 2),
                 .regroups = true};
    made.team = (roster){ranks, blocks, made.absent};
    double cost_of_absence = (double)ranks / (double)size_max(ranks - 1, 1);
    if (made.paces)
        pace_set_terms(made.paces, fmax(LEAST_LATE_FACTOR, LATE_MARGIN * cost_of_absence),
                       PATIENCE_SECONDS);
    return arena_copy(memory, &made, 1, sizeof made);
}

static int rank_count(const crew *self)
{
    return self->root->context->size;
}

static double now_of(const crew *self)
{
    return context_now(self->root->context);
}

static void regroup(crew *self)
{
    size_t count = 0;
    for (int rank = 0; rank < rank_count(self); rank++)
        if (self->absent[rank])
            BUFFER_ITEMS(&self->absentees, uint64_t)[count++] = (uint64_t)rank;
    self->absentees.size = count * sizeof(uint64_t);
    self->slice_count = size_min(self->most_slices, self->team.ranks - count);
    self->displaced_blocks = 0;
    for (size_t block = 0; block < self->team.blocks; block++)
        self->displaced_blocks += self->absent[roster_home(&self->team, block)];
    self->grouping++;
}

static assignment assignment_for(const crew *self, int rank, size_t task)
{
    uint64_t round = self->series->count;
    return (assignment){.phase = task == CREW_SUM ? PHASE_GRADIENT : PHASE_COMBINE,
                        .task = task,
                        .threads = self->root->workers[rank].threads,
                        .label = {.family = self->family + (uint32_t)task,
                                  .is_backup = self->absent[rank],
                                  .in_round = true,
                                  .round = round,
                                  .untraced = !round_is_traced(round, 2 * rank_count(self))}};
}

static void order_sum(crew *self, int rank, uint64_t sum)
{
    assignment task = assignment_for(self, rank, CREW_SUM);
    task.posts_parts = true;
    crew_order_head head = {self->grouping, sum, self->slice_count,
                            BUFFER_COUNT(&self->absentees, uint64_t)};
    buffer_put(&task.order, &head, 1, sizeof head);
    buffer_put(&task.order, self->absentees.data, self->absentees.size, 1);
    self->step->order(self->step->user, rank, &task.order);
    crew_member *member = &self->members[rank];
    member->ordered_at = now_of(self);
    member->progress = 0;
    member->summing = coordinator_assign(self->root, rank, &task);
}

static void rehearse_if_idle(crew *self, int rank)
{
    const worker_state *state = &self->root->workers[rank];
    bool rests = rank == ROOT && now_of(self) < self->root_rests_until;
    if (state->ready && !state->silent && state->unanswered == 0 && !rests)
        order_sum(self, rank, 0);
}

/* The root comes last, as its own task would compete with sending the others theirs. */
static void begin_attempt(crew *self)
{
    if (self->regroups)
        regroup(self);
    self->step->begin(self->step->user, self->regroups);
    self->is_over = self->is_abandoned = false;
    self->slowest_seconds = 0;
    self->holders_in = 0;
    self->began_at = now_of(self);
    self->sums_out = self->team.ranks - BUFFER_COUNT(&self->absentees, uint64_t);
    self->finishes_out = self->slice_count;
    uint64_t sum = coordinator_new_sum(self->root);
    size_t place = self->sums_out;
    for (int rank = rank_count(self) - 1; rank >= 0; rank--) {
        if (self->absent[rank]) {
            rehearse_if_idle(self, rank);
            continue;
        }
        if (--place < self->slice_count) {
            assignment task = assignment_for(self, rank, CREW_FINISH);
            task.awaited_sum = sum;
            self->members[rank].finishing = coordinator_assign(self->root, rank, &task);
        }
        order_sum(self, rank, sum);
    }
}

static void note_pace(crew *self, int rank, double expected_seconds)
{
    pace_note(self->paces, rank, expected_seconds + TASK_OVERHEAD_SECONDS,
              self->members[rank].seconds + TASK_OVERHEAD_SECONDS, true);
}

static void note_sum(crew *self, worker_event *event)
{
    int rank = event->rank;
    crew_member *member = &self->members[rank];
    crew_effort effort;
    message_strip(&event->body, &effort, sizeof effort);
    self->step->summed(self->step->user, rank, cursor_over(&event->body), !self->absent[rank]);
    member->summing = 0;

    /* Any time for which the root left the answer unread is not the rank's fault. */
    double seconds = event->timing.end - member->ordered_at;
    member->work = effort.work;
    member->seconds = fmax(seconds - effort.catching_up_seconds, 1e-6);
    if (self->absent[rank]) {
        double expected = self->usual_rate > 0 ? effort.work / self->usual_rate : seconds;
        note_pace(self, rank, expected);
        if (rank == ROOT && pace_is_overdue(expected + TASK_OVERHEAD_SECONDS, member->seconds))
            self->root_rests_until = now_of(self) + ROOT_REST * seconds;
        bool keeps_up = pace_of(self->paces, rank, 0, 0) == PACE_PROMPT;
        member->prompt_since = keeps_up ? fmin(member->prompt_since, now_of(self)) : INFINITY;
        return;
    }
    self->sums_out--;
    self->holders_in += effort.work > 0;
    self->slowest_seconds = fmax(self->slowest_seconds, effort.work > 0 ? seconds : 0);
}

/* A rank is not late while the step waits for one with more work. */
static void judge_step(crew *self)
{
    size_t count = 0;
    double most_work = 0;
    for (int rank = 0; rank < rank_count(self); rank++) {
        const crew_member *member = &self->members[rank];
        if (self->absent[rank] || member->work == 0)
            continue;
        self->rates[count++] = member->work / member->seconds;
        most_work = fmax(most_work, member->work);
    }
    if (count == 0)
        return;
    qsort(self->rates, count, sizeof *self->rates, doubles_descending);
    double rate = self->rates[(count - 1) / 2], seconds = most_work / rate;
    double weight = self->usual_rate > 0 ? fmin(seconds / RATE_MEMORY_SECONDS, 1) : 1;
    self->usual_rate += weight * (rate - self->usual_rate);
    for (int rank = 0; rank < rank_count(self); rank++) {
        const crew_member *member = &self->members[rank];
        if (!self->absent[rank])
            note_pace(self, rank, fmax(member->work / rate, fmin(member->seconds, seconds)));
    }
}

static void note_progress(crew *self, const worker_event *event)
{
    crew_member *member = &self->members[event->rank];
    const task_progress *running = BUFFER_ITEMS(&event->body, task_progress);
    for (size_t i = 0; i < BUFFER_COUNT(&event->body, task_progress); i++)
        if (running[i].ticket == member->summing)
            member->progress = SECONDS_PER_STEP * (double)running[i].steps;
}

static covey_status hear(void *user, worker_event *event, covey_error *error)
{
    (void)error;
    crew *self = user;
    crew_member *member = &self->members[event->rank];
    pace_set_silent(self->paces, event->rank, false);
    if (event->kind == EVENT_HEARTBEAT) {
        note_progress(self, event);
    } else if (event->kind == EVENT_DONE && event->ticket == member->summing) {
        note_sum(self, event);
    } else if (event->kind == EVENT_DONE && event->ticket == member->finishing) {
        self->step->finished(self->step->user, cursor_over(&event->body));
        member->finishing = 0;
        self->finishes_out--;
    }
    self->is_over = self->sums_out + self->finishes_out == 0;
    return COVEY_OK;
}

/* When most holders are still at work, it is the others that are early. */
static bool is_holding_up(crew *self, int rank)
{
    const crew_member *member = &self->members[rank];
    size_t present = self->team.ranks - BUFFER_COUNT(&self->absentees, uint64_t);
    if (pace_is_silent(self->paces, rank))
        return true;
    if (!member->summing || 2 * self->holders_in < size_min(present, self->team.blocks))
        return false;
    double expected = fmax(self->slowest_seconds,
                           member->progress / (self->usual_rate > 0 ? self->usual_rate : 1));
    double seconds = now_of(self) - member->ordered_at - (self->regroups ? CATCHING_UP_GRACE : 0);
    return pace_of(self->paces, rank, expected, seconds) == PACE_STUCK;
}

static void cancel_tasks(crew *self, int rank)
{
    crew_member *member = &self->members[rank];
    if (member->summing)
        coordinator_cancel(self->root, rank, member->summing);
    if (member->finishing)
        coordinator_cancel(self->root, rank, member->finishing);
    member->summing = member->finishing = 0;
}

static void declare_absent(crew *self, int rank)
{
    crew_member *member = &self->members[rank];
    double now = now_of(self);
    bool relapses = now - member->changed_at < TRIALS_UNTIL_TRUSTED * member->trial_seconds;
    member->trial_seconds =
        relapses ? fmin(2 * member->trial_seconds, LONGEST_TRIAL) : SHORTEST_TRIAL;
    member->changed_at = now;
    member->prompt_since = INFINITY;
    cancel_tasks(self, rank);
    self->absent[rank] = true;
    self->root->workers[rank].passed_over |= pace_is_silent(self->paces, rank);
}

static void readmit(crew *self, int rank)
{
    crew_member *member = &self->members[rank];
    double now = now_of(self);
    member->absent_seconds += now - member->changed_at;
    member->changed_at = now;
    self->absent[rank] = false;
    self->regroups = true;
}

static covey_status review(void *user, covey_error *error)
{
    (void)error;
    crew *self = user;
    int present = 0;
    for (int rank = rank_count(self) - 1; rank >= 0; rank--) {
        pace_set_silent(self->paces, rank, self->root->workers[rank].silent);
        if (!self->absent[rank] && (rank != ROOT || present > 0) && is_holding_up(self, rank)) {
            declare_absent(self, rank);
            self->is_over = self->is_abandoned = true;
        }
        present += !self->absent[rank];
    }
    if (present == 0) {
        cancel_tasks(self, ROOT);
        readmit(self, ROOT);
    }
    double waited = now_of(self) - self->began_at - self->slowest_seconds;
    if (self->sums_out == 0 && waited > self->finishing_limit) {
        self->finishing_limit *= 2;
        self->is_over = self->is_abandoned = true;
    }
    for (int rank = 0; self->is_abandoned && rank < rank_count(self); rank++)
        if (!self->absent[rank])
            cancel_tasks(self, rank);
    return COVEY_OK;
}

/* Between steps, and only for an idle rank, which is then no more than one rehearsal behind. */
static void review_absences(crew *self)
{
    double now = now_of(self);
    for (int rank = 0; rank < rank_count(self); rank++) {
        const crew_member *member = &self->members[rank];
        worker_state *state = &self->root->workers[rank];
        if (!self->absent[rank])
            continue;
        double absent_seconds = member->absent_seconds + now - member->changed_at;
        state->passed_over |= rank != ROOT && absent_seconds > NOTABLE_ABSENCE_SECONDS;
        if (!state->silent && state->unanswered == 0 &&
            now - member->prompt_since >= member->trial_seconds)
            readmit(self, rank);
    }
}

covey_status crew_run(crew *self, const crew_step *step, covey_error *error)
{
    event_loop loop = {hear,        review, REVIEW_SECONDS, REVIEW_SECONDS, .done = &self->is_over,
                       .user = self};
    self->step = step;
    review_absences(self);
    do {
        begin_attempt(self);
        TRY(coordinator_run(self->root, &loop, error));
        self->series->count++;
        self->regroups = self->is_abandoned;
    } while (self->is_abandoned);
    judge_step(self);
    self->moved_blocks += self->displaced_blocks;
    return COVEY_OK;
}

size_t crew_moved_blocks(const crew *self)
{
    return self->moved_blocks;
}
