#include "src/telemetry/analysis/rounds.h"

#include <string.h>

/* Later rounds are left out, which bounds the memory that a damaged trace can ask for. */
enum { MOST_ROUNDS = 1 << 20, FEWEST_ROUNDS = 4 };

/* Seconds by which ranks' clocks may differ. */
static const double CLOCK_SLACK = 0.002;

static round_study *round_of(const phase_study *phase, const span *timed)
{
    bool known = (uint64_t)timed->iteration < BUFFER_COUNT(&phase->rounds, round_study);
    return known ? &BUFFER_ITEMS(&phase->rounds, round_study)[timed->iteration] : NULL;
}

void rounds_note_span(phase_study *phase, const span *timed)
{
    if (timed->iteration < 0 || timed->iteration >= MOST_ROUNDS || timed->ending != SPAN_DONE)
        return;
    round_study *round = round_of(phase, timed);
    if (!round) {
        size_t missing = (size_t)timed->iteration + 1 - BUFFER_COUNT(&phase->rounds, round_study);
        round_study *added = buffer_extend(&phase->rounds, missing, sizeof *added);
        if (!added)
            return;
        memset(added, 0, missing * sizeof *added);
        round = &added[missing - 1];
    }
    if (round->end == 0 || timed->start < round->start)
        round->start = timed->start;
    if (timed->end > round->end)
        round->end = timed->end;
}

/* Rounds follow one another, while the steps of independent tasks run side by side. */
void rounds_recognise(phase_study *phase)
{
    round_study *rounds = BUFFER_ITEMS(&phase->rounds, round_study);
    size_t count = BUFFER_COUNT(&phase->rounds, round_study), seen = 0, in_order = 0;
    double next_start = INFINITY, lengths = 0;
    for (size_t i = count, next = count; i-- > 0;) {
        if (rounds[i].end == 0)
            continue;
        rounds[i].next_start = next_start;
        rounds[i].stands_for = (double)(next - i);
        seen++;
        in_order += rounds[i].start < next_start;
        lengths += rounds[i].end - rounds[i].start;
        next_start = rounds[i].start;
        next = i;
    }
    bool may_have_rounds = seen >= FEWEST_ROUNDS && 2 * phase->pieces < phase->spans;
    phase->in_rounds = may_have_rounds && 10 * in_order >= 9 * seen &&
                       lengths <= 1.5 * (phase->end - phase->start);
    if (!phase->in_rounds)
        phase->rounds.size = 0;
}

void rounds_add_result(phase_study *phase, const span *timed, effort made, double dealt)
{
    round_study *round = round_of(phase, timed);
    if (!round || timed->ending != SPAN_DONE || timed->end > round->next_start + CLOCK_SLACK)
        return;
    round->results++;
    round->seconds += made.seconds;
    round->expected += made.expected;
    round->dealt += dealt;
    if (round->results == 1 || dealt < round->least_dealt)
        round->least_dealt = dealt;
    if (made.expected > round->longest_expected)
        round->longest_expected = made.expected;
    if (dealt > round->most_dealt) {
        round->most_dealt = dealt;
        round->busiest_rank = timed->rank;
    }
    if (made.seconds > round->last_seconds) {
        round->last_rank = timed->rank;
        round->last_seconds = made.seconds;
        round->last_expected = made.expected;
    }
}

void rounds_visit(study *self, void (*visit)(study *, const round_study *, void *user), void *user)
{
    for (const phase_study *phase = self->phases; phase < self->phases + PHASE_COUNT; phase++)
        for (size_t i = 0; i < BUFFER_COUNT(&phase->rounds, round_study); i++)
            if (BUFFER_ITEMS(&phase->rounds, round_study)[i].results > 1)
                visit(self, &BUFFER_ITEMS(&phase->rounds, round_study)[i], user);
}

static double factor_of_others(const round_study *round)
{
    return (round->seconds - round->last_seconds) / (round->expected - round->last_expected);
}

double round_straggling(const round_study *round)
{
    return round->last_seconds / round->last_expected / factor_of_others(round);
}

/* When all ranks take turns to straggle the baseline is too slow, and the others show it. */
double round_delay(const study *self, const round_study *round)
{
    double healthy = round->longest_expected * fmin(1, factor_of_others(round)) *
                     noise_of_slowest(self->deviation[CAUSE_COMPUTE], round->results);
    return round->stands_for * fmax(0, round->last_seconds - healthy);
}
