#include "src/telemetry/analysis/rounds.h"

#include "src/telemetry/analysis/sample.h"

#include <string.h>

/* Later rounds are left out, which bounds the memory that a damaged trace can ask for. */
enum { MOST_ROUNDS = 1 << 20, FEWEST_ROUNDS = 4 };

/* Seconds by which ranks' clocks may differ. */
static const double CLOCK_SLACK = 0.002;

static round_study *round_of(const phase_study *phase, size_t iteration)
{
    bool is_listed = iteration < BUFFER_COUNT(&phase->round_places, uint32_t);
    uint32_t place = is_listed ? BUFFER_ITEMS(&phase->round_places, uint32_t)[iteration] : 0;
    return place ? &BUFFER_ITEMS(&phase->rounds, round_study)[place - 1] : NULL;
}

static void open_round(phase_study *phase, const round_study *round)
{
    size_t listed = BUFFER_COUNT(&phase->round_places, uint32_t);
    size_t missing = size_max(round->iteration + 1, listed) - listed;
    uint32_t *added = buffer_extend(&phase->round_places, missing, sizeof *added);
    phase->rounds.failed |= !added;
    buffer_put(&phase->rounds, round, 1, sizeof *round);
    if (!added || phase->rounds.failed)
        return;
    memset(added, 0, missing * sizeof *added);
    uint32_t *places = BUFFER_ITEMS(&phase->round_places, uint32_t);
    places[round->iteration] = (uint32_t)BUFFER_COUNT(&phase->rounds, round_study);
}

static inline void widen(round_study *round, double start, double end)
{
    if (start < round->start)
        round->start = start;
    if (end > round->end)
        round->end = end;
}

static inline bool continues(const round_task *task, const span *timed)
{
    return task->goes_on && task->phase == timed->phase && task->iteration == timed->iteration &&
           timed->iteration >= 0;
}

static inline void follow(round_task *task, const span *timed)
{
    if (!continues(task, timed))
        *task = (round_task){
            .iteration = timed->iteration, .start = timed->start, .phase = (uint8_t)timed->phase};
    task->goes_on = timed->ending == SPAN_CONTINUES;
}

void rounds_note_span(study_part *part, const span *timed)
{
    phase_study *phase = &part->phases[timed->phase];
    round_task *task = &part->whole->ranks[timed->rank].task;
    phase->pieces += timed->ending == SPAN_CONTINUES;
    phase->pieces -= continues(task, timed);
    follow(task, timed);
    if (timed->iteration < 0 || timed->iteration >= MOST_ROUNDS || timed->ending != SPAN_DONE)
        return;
    size_t iteration = (size_t)timed->iteration;
    round_study *round = round_of(phase, iteration);
    if (round)
        widen(round, task->start, timed->end);
    else
        open_round(phase,
                   &(round_study){.iteration = iteration, .start = task->start, .end = timed->end});
}

/* Of two equals, the lower rank stands out. */
static inline bool exceeds(double value, uint32_t rank, double most, uint32_t rank_with_most)
{
    return value > most || (value == most && rank < rank_with_most);
}

static inline void add_results(round_study *round, const round_study *other)
{
    if (other->results == 0)
        return;
    if (round->results == 0 || other->least_dealt < round->least_dealt)
        round->least_dealt = other->least_dealt;
    round->results += other->results;
    round->seconds += other->seconds;
    round->expected += other->expected;
    round->dealt += other->dealt;
    if (other->longest_expected > round->longest_expected)
        round->longest_expected = other->longest_expected;
    if (exceeds(other->most_dealt, other->busiest_rank, round->most_dealt, round->busiest_rank)) {
        round->most_dealt = other->most_dealt;
        round->busiest_rank = other->busiest_rank;
    }
    if (exceeds(other->last_seconds, other->last_rank, round->last_seconds, round->last_rank)) {
        round->last_rank = other->last_rank;
        round->last_seconds = other->last_seconds;
        round->last_expected = other->last_expected;
    }
}

/* Multiples of these 4 ns add up exactly, and so in any order, until a round has taken its threads
 * a year in all. */
static inline double in_whole_ticks(double seconds)
{
    return ceil(seconds * 0x1p28) * 0x1p-28;
}

void rounds_measure_span(study_part *part, const span *timed, effort made, double dealt)
{
    rank_study *rank = &part->whole->ranks[timed->rank];
    round_task *task = &rank->task;
    follow(task, timed);
    effort_add(&task->made, made);
    task->dealt += dealt;
    const round_study *round =
        round_of(&part->whole->phases[timed->phase], (size_t)timed->iteration);
    if (!round)
        return;
    rank->unrecorded_seconds += (round->stands_for - 1) * (timed->end - timed->start);
    rank->unrecorded_queued +=
        (round->stands_for - 1) * part_of_span(timed, timed->runnable_seconds);
    if (timed->ending != SPAN_DONE || !(task->made.expected > 0) ||
        timed->end > round->next_start + CLOCK_SLACK)
        return;
    round_study result = {.results = 1, .busiest_rank = timed->rank, .last_rank = timed->rank};
    result.seconds = result.last_seconds = in_whole_ticks(task->made.seconds);
    result.expected = result.longest_expected = result.last_expected =
        in_whole_ticks(task->made.expected);
    result.dealt = result.most_dealt = result.least_dealt = in_whole_ticks(task->dealt);
    round_study *own = round_of(&part->phases[timed->phase], round->iteration);
    if (own)
        add_results(own, &result);
}

static void merge_round(phase_study *phase, const round_study *other)
{
    round_study *round = round_of(phase, other->iteration);
    if (!round) {
        open_round(phase, other);
        return;
    }
    widen(round, other->start, other->end);
    add_results(round, other);
}

bool rounds_merge(study *self, job_phase which)
{
    phase_study *phase = &self->phases[which];
    const study_part *end = self->parts + self->split.parts;
    size_t iterations = 0;
    for (const study_part *part = self->parts; part < end; part++) {
        iterations =
            size_max(iterations, BUFFER_COUNT(&part->phases[which].round_places, uint32_t));
        phase->rounds.failed |= part->phases[which].rounds.failed;
    }
    for (size_t iteration = 0; iteration < iterations; iteration++) {
        for (const study_part *part = self->parts; part < end; part++) {
            const round_study *own = round_of(&part->phases[which], iteration);
            if (own)
                merge_round(phase, own);
        }
    }
    return !phase->rounds.failed;
}

/* Rounds follow one another, while the steps of independent tasks run side by side. */
void rounds_recognise(phase_study *phase)
{
    round_study *rounds = BUFFER_ITEMS(&phase->rounds, round_study);
    size_t count = BUFFER_COUNT(&phase->rounds, round_study), in_order = 0;
    double next_start = INFINITY, lengths = 0;
    for (size_t i = count; i-- > 0;) {
        rounds[i].next_start = next_start;
        rounds[i].stands_for =
            i + 1 < count ? (double)(rounds[i + 1].iteration - rounds[i].iteration) : 1;
        in_order += rounds[i].start < next_start;
        lengths += rounds[i].end - rounds[i].start;
        next_start = rounds[i].start;
    }
    bool may_have_rounds = count >= FEWEST_ROUNDS && 2 * phase->pieces < phase->spans;
    phase->in_rounds = may_have_rounds && 10 * in_order >= 9 * count &&
                       lengths <= 1.5 * (phase->end - phase->start);
    if (!phase->in_rounds)
        rounds_forget(phase);
}

void rounds_forget(phase_study *phase)
{
    buffer_release(&phase->rounds);
    buffer_release(&phase->round_places);
}

void rounds_visit(study *self, void (*visit)(study *, const round_study *, void *user), void *user)
{
    for (const phase_study *phase = self->phases; phase < self->phases + PHASE_COUNT; phase++)
        for (size_t i = 0; i < BUFFER_COUNT(&phase->rounds, round_study); i++)
            if (BUFFER_ITEMS(&phase->rounds, round_study)[i].results > 1)
                visit(self, &BUFFER_ITEMS(&phase->rounds, round_study)[i], user);
}

static void note_gap_after(study *self, const round_study *round)
{
    if (round->stands_for == 1)
        return;
    double from = round->start + (round->next_start - round->start) / round->stands_for;
    for (size_t window = 0; window < WINDOWS; window++)
        self->unrecorded[window] +=
            fmax(0, fmin(round->next_start, window_start(self, window + 1)) -
                        fmax(from, window_start(self, window)));
}

void rounds_allow_for_sampling(study *self)
{
    for (const phase_study *phase = self->phases; phase < self->phases + PHASE_COUNT; phase++)
        for (size_t i = 0; i < BUFFER_COUNT(&phase->rounds, round_study); i++)
            note_gap_after(self, &BUFFER_ITEMS(&phase->rounds, round_study)[i]);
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
