/* A straggler that moves: every rank is healthy most of the time, and some rank is always slow. */
#include "src/telemetry/analysis/cost.h"
#include "src/telemetry/analysis/rounds.h"
#include "src/telemetry/analysis/thresholds.h"
#include "src/telemetry/analysis/wording.h"

enum { FEWEST_TURNS = 3 };

/* Evidence that one rank straggled, now and then. */
typedef struct {
    effort made;
    double from, until;
} spells;

typedef struct {
    spells *ranks;
    size_t turns; /* how often another rank took over */
    uint32_t latest_rank;
} search;

static bool straggles(const study *self, double factor, double spans)
{
    return factor >= STRAGGLING_FACTOR && exceeds_noise(self, CAUSE_COMPUTE, factor, spans);
}

static void add_spell(spells *rank, effort made, double from, double until)
{
    rank->from = rank->made.spans > 0 ? fmin(rank->from, from) : from;
    rank->until = fmax(rank->until, until);
    effort_add(&rank->made, made);
}

/* One that was slow for most of its time is no passing straggler, and has a finding of its own. */
static bool may_take_turns(const study *self, size_t rank)
{
    const blame *blamed = &self->ranks[rank].blamed;
    if (blamed->kind != BLAME_SLOW)
        return blamed->kind == BLAME_NONE;
    size_t slow = 0, working = 0;
    for (size_t i = 0; i < WINDOWS; i++) {
        effort window = self->windows[blamed->cause][rank][i];
        working += window.expected > 0;
        slow += effort_factor(window) >= sqrt(blamed->factor);
    }
    return blamed->cause == CAUSE_COMPUTE && 5 * slow < 3 * working;
}

static void search_round(study *self, const round_study *round, void *user)
{
    search *state = user;
    double factor = round_straggling(round);
    if (!straggles(self, factor, 1) || !may_take_turns(self, round->last_rank))
        return;
    double seconds = round->stands_for * round->last_seconds;
    add_spell(&state->ranks[round->last_rank],
              (effort){(float)seconds, (float)(seconds / factor), 1}, round->start, round->end);
    state->turns += state->turns == 0 || round->last_rank != state->latest_rank;
    state->latest_rank = round->last_rank;
}

/* Ranks that turn slow together take one turn. The last window of a spell and the first of the next
 * may be the same one. */
static void search_windows(study *self, search *state)
{
    bool begins[WINDOWS] = {0};
    for (size_t rank = 0; rank < self->run->rank_count; rank++) {
        const effort *windows = self->windows[CAUSE_COMPUTE][rank];
        bool was_slow = false, eligible = may_take_turns(self, rank);
        for (size_t i = 0; eligible && i < WINDOWS; i++) {
            bool slow = windows[i].seconds > self->window_seconds / 4 &&
                        straggles(self, effort_factor(windows[i]), windows[i].spans);
            if (slow)
                add_spell(&state->ranks[rank], windows[i], window_start(self, i),
                          window_start(self, i + 1));
            begins[i] |= slow && !was_slow;
            was_slow = slow;
        }
    }
    for (size_t i = 0; i < WINDOWS; i++) {
        state->turns += begins[i];
        i += begins[i];
    }
}

/* Ranks that were slow one after the other, and not all at the end, as when nodes fail for good. */
static bool has_moved(const study *self, const search *state)
{
    size_t ranks = 0, recovered = 0;
    double lost = 0, latest_start = 0;
    for (size_t rank = 0; rank < self->run->rank_count; rank++)
        latest_start = fmax(latest_start, state->ranks[rank].from);
    for (const spells *rank = state->ranks; rank < state->ranks + self->run->rank_count; rank++) {
        if (rank->made.spans == 0)
            continue;
        ranks++;
        lost += rank->made.seconds - rank->made.expected;
        double length = rank->until - rank->from;
        recovered +=
            rank->until <= latest_start + self->window_seconds || rank->made.seconds < 0.7 * length;
    }
    double work_seconds = WINDOWS * self->window_seconds;
    return state->turns >= FEWEST_TURNS && ranks >= 2 && recovered >= 2 && 2 * recovered >= ranks &&
           lost >= fmax(LEAST_JOB_COST, work_seconds / 4);
}

void blame_moving_straggler(study *self)
{
    search state = {.ranks = ARENA_ARRAY(&self->memory, spells, self->run->rank_count)};
    if (!state.ranks)
        return;
    if (self->pooled_share < 0.5 && !self->is_program)
        rounds_visit(self, search_round, &state);
    else
        search_windows(self, &state);
    if (!has_moved(self, &state))
        return;
    for (size_t rank = 0; rank < self->run->rank_count; rank++) {
        const spells *found = &state.ranks[rank];
        if (found->made.spans > 0)
            self->ranks[rank].blamed =
                (blame){.kind = BLAME_MOVING,
                        .factor = effort_factor(found->made),
                        .from = found->from,
                        .until = found->until,
                        .lost_seconds = found->made.seconds - found->made.expected};
    }
}

static bool took_a_turn(const study *self, size_t rank)
{
    return self->ranks[rank].blamed.kind == BLAME_MOVING;
}

void find_moving_straggler(study *self)
{
    size_t count = 0;
    double from = INFINITY, until = 0;
    for (size_t rank = 0; rank < self->run->rank_count; rank++) {
        const blame *blamed = &self->ranks[rank].blamed;
        if (!took_a_turn(self, rank))
            continue;
        self->scratch[count++] = (weighted){(float)blamed->factor, (float)blamed->lost_seconds};
        self->result->ranks[rank].is_outlier = true;
        from = fmin(from, blamed->from);
        until = fmax(until, blamed->until);
    }
    finding *made = count ? add_finding_where(self, FINDING_IMBALANCE, took_a_turn) : NULL;
    if (!made)
        return;
    made->cause = "compute";
    made->factor = quantile(self->scratch, count, 0.5);
    made->from = within_job(self, from);
    made->until = within_job(self, until);
    made->cost_seconds = cost_of(self, made->ranks, count);
    made->text = WORDS(
        self,
        "a straggler moved among %s, running %s× slower, and cost %s; excluding a "
        "node won't help, so look for other users of the cores%s",
        words_for_ranks(self, made->ranks, count), words_for_number(self, made->factor),
        words_for_cost(self, made->cost_seconds), self->is_program ? "" : ", or raise --tolerate");
}
