#include "src/telemetry/live/alarms.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The coordinator calls a rank silent after a second, and backs its tasks up. That happens to
 * healthy ranks on a crowded node, so it is not yet worth a warning. */
static const double SILENT_SECONDS = 3;

/* A rank has recovered after this long at the others' pace, or once it is within this factor. */
static const double RECOVERED_SECONDS = 5, RECOVERED_FACTOR = 1.25;

/* The fault of a switch must not fill the log with a line for each rank under it. */
static const double BURST_SECONDS = 60;
enum { LINES_PER_BURST = 12 };

struct rank_history {
    double silent_seconds; /* of the silence that is going on */
    double worked_until;
    size_t blamed_in; /* the last review that found it slow, counting from 1 */
    bool slow_at_transfer;
};

covey_status alarms_begin(alarms *state, const trace *about, listener audience, covey_error *error)
{
    *state = (alarms){.audience = audience, .ranks = about->ranks, .rank_count = about->rank_count};
    state->health = ARENA_ARRAY(&state->memory, rank_health, about->rank_count);
    state->history = ARENA_ARRAY(&state->memory, struct rank_history, about->rank_count);
    return state->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

/* Recoveries are warnings too, or --quiet would leave the log saying that the trouble goes on. */
static void tell(alarms *state, double now, size_t rank, const char *news)
{
    if (state->burst_lines == 0 || now - state->burst_start > BURST_SECONDS) {
        state->burst_start = now;
        state->burst_lines = 0;
    }
    const char *node = place_node(&state->ranks[rank].place);
    if (++state->burst_lines <= LINES_PER_BURST)
        listener_warn(&state->audience, "rank %zu%s%s %s", rank, *node ? " on " : "", node, news);
    else if (state->burst_lines == LINES_PER_BURST + 1)
        listener_warn(&state->audience,
                      "more ranks have changed pace than this log lists. See covey report.");
}

static bool hear_silence(alarms *state, const span *piece)
{
    double *so_far = &state->history[piece->rank].silent_seconds;
    rank_health *health = &state->health[piece->rank];
    double seconds = *so_far + piece->end - piece->start;
    *so_far = piece->ending == SPAN_CONTINUES ? seconds : 0;
    bool silent = piece->ending != SPAN_DONE && (health->silent || seconds >= SILENT_SECONDS);
    if (silent == health->silent)
        return false;
    health->silent = silent;
    char news[64];
    snprintf(news, sizeof news,
             silent ? "has been silent for %.0f s" : "answers again, after %.0f s", seconds);
    tell(state, piece->end, piece->rank, news);
    return true;
}

/* The root learns of its own silence only when that is over. */
static bool hear_stall(alarms *state, const span *stall)
{
    char news[64];
    double seconds = stall->end - stall->start;
    snprintf(news, sizeof news, "stood still for %.0f s, or the whole job did", seconds);
    if (seconds >= SILENT_SECONDS)
        tell(state, stall->end, stall->rank, news);
    return false;
}

bool alarms_hear(alarms *state, const span *timed)
{
    if (timed->phase == PHASE_SILENT)
        return timed->rank == 0 ? hear_stall(state, timed) : hear_silence(state, timed);
    struct rank_history *history = &state->history[timed->rank];
    if (timed->work > 0)
        history->worked_until = fmax(history->worked_until, timed->end);
    return false;
}

static void warn_of_slowness(alarms *state, double now, size_t rank, const finding *found)
{
    if (isnan(found->factor)) {
        tell(state, now, rank, "keeps falling silent");
        return;
    }
    char news[sizeof(rank_place) + 128];
    bool has_company = found->kind != FINDING_SLOW_RANK;
    snprintf(news, sizeof news, "is slow: its %s has taken %.1f times as long since %.0f s%s%s",
             found->cause, found->factor, found->from, has_company ? ", like that of all of " : "",
             has_company ? found->location : "");
    tell(state, now, rank, news);
}

/* A job is reviewed many times, and each is a chance of a false alarm. So it takes two in a row. */
static void blame(alarms *state, double now, size_t rank, const finding *found)
{
    struct rank_history *history = &state->history[rank];
    rank_health *health = &state->health[rank];
    bool confirmed = history->blamed_in > 0 && history->blamed_in + 1 == state->reviews;
    history->blamed_in = state->reviews;
    if (health->slowdown == 0 && !confirmed)
        return;
    if (health->slowdown == 0)
        warn_of_slowness(state, now, rank, found);
    health->slowdown = found->factor;
    history->slow_at_transfer = strcmp(found->cause, "transfer") == 0;
}

static void acquit(alarms *state, double now, size_t rank)
{
    if (state->health[rank].slowdown == 0 || state->history[rank].blamed_in == state->reviews)
        return;
    state->health[rank].slowdown = 0;
    tell(state, now, rank, "is back up to speed");
}

static bool has_outgrown(const alarms *state, size_t rank, const finding *found)
{
    return state->history[rank].worked_until - found->until >= RECOVERED_SECONDS;
}

static void blame_the_slow(alarms *state, const analysis *found, double now)
{
    for (const finding *each = found->findings; each < found->findings + found->finding_count;
         each++)
        for (size_t i = 0; finding_is_slowness(each) && i < each->rank_count; i++)
            if (!has_outgrown(state, each->ranks[i], each))
                blame(state, now, each->ranks[i], each);
}

/* It takes evidence: a slow rank that is given no more work has no findings, and is still slow. */
static void acquit_the_recovered(alarms *state, const analysis *found, double now)
{
    for (const finding *each = found->findings; each < found->findings + found->finding_count;
         each++)
        for (size_t i = 0; finding_is_slowness(each) && i < each->rank_count; i++)
            acquit(state, now, each->ranks[i]);
    for (size_t rank = 0; rank < state->rank_count; rank++) {
        const rank_verdict *verdict = &found->ranks[rank];
        double factor = state->history[rank].slow_at_transfer ? verdict->transfer_factor
                                                              : verdict->compute_factor;
        if (factor < RECOVERED_FACTOR && verdict->busy_seconds >= RECOVERED_SECONDS)
            acquit(state, now, rank);
    }
}

void alarms_review(alarms *state, const analysis *found, double now)
{
    state->reviews++;
    blame_the_slow(state, found, now);
    acquit_the_recovered(state, found, now);
}

void alarms_release(alarms *state)
{
    arena_release(&state->memory);
}
