/* The second pass: every span against its baseline, summed by window, round and iteration. */
#include "src/telemetry/analysis/chores.h"
#include "src/telemetry/analysis/effort.h"
#include "src/telemetry/analysis/heat.h"
#include "src/telemetry/analysis/links.h"
#include "src/telemetry/analysis/rounds.h"
#include "src/telemetry/analysis/thresholds.h"

#include <float.h>
#include <stdlib.h>

/* Scraps between long spans, such as the end of each task, have wild paces that are not the noise
 * of the rest. The yardstick shrinks, in case all spans have become short. */
static inline bool is_scrap(float expected, float *last_expected)
{
    bool scrap = expected < *last_expected / 10;
    *last_expected = scrap ? 0.9F * *last_expected : expected;
    return scrap;
}

static inline void record_effort(study_part *part, slow_cause cause, const span *timed, effort made)
{
    study *self = part->whole;
    if (!(made.expected > 0))
        return;
    spread(self, self->windows[cause][timed->rank], timed, made);
    if (is_scrap(made.expected, &self->ranks[timed->rank].last_expected[cause]))
        return;
    float factor = made.seconds / made.expected;
    float *last_factor = &self->ranks[timed->rank].last_factor[cause];
    if (*last_factor > 0)
        jitter_add(&part->jitter[cause], factor / *last_factor);
    *last_factor = factor;
}

/* While the root decodes, combines or writes, a task there may have only half of its core. */
static void excuse_chores(const study *self, const span *timed, effort *made)
{
    float excused = (float)part_of_span(timed, chores_during(&self->chores, timed)) / 2;
    if (made->seconds > made->expected)
        made->expected = fminf(made->seconds, made->expected + excused);
}

static effort measure_compute(study_part *part, const span *timed)
{
    study *self = part->whole;
    pace_book *book = &part->paces[CAUSE_COMPUTE];
    rank_study *rank = &self->ranks[timed->rank];
    effort made = against_baseline(book, work_sample(timed), &rank->work_mark, rank->crowded);
    if (made.spans == 0)
        made = against_baseline(book, cpu_sample(timed), &rank->cpu_mark, rank->crowded);
    if (timed->rank == 0)
        excuse_chores(self, timed, &made);
    record_effort(part, CAUSE_COMPUTE, timed, made);
    return made;
}

static effort measure_transfer(study_part *part, const span *timed)
{
    study *self = part->whole;
    rank_study *rank = &self->ranks[timed->rank];
    effort made = against_baseline(&part->paces[CAUSE_TRANSFER], transfer_sample(self, timed),
                                   &rank->transfer_mark, false);
    float unnoticed = (float)(rank->crowded ? CROWDED_DELAY : POLLING_DELAY);
    if (made.seconds > made.expected && made.expected < unnoticed)
        made.expected = fminf(made.seconds, unnoticed);
    record_effort(part, CAUSE_TRANSFER, timed, made);
    return made;
}

/* In seconds at the baseline, whatever the rank then waited for. */
static double work_dealt(study_part *part, const span *timed)
{
    study *self = part->whole;
    sample taken = work_sample(timed);
    bookmark *latest = &self->ranks[timed->rank].work_mark;
    return against_baseline(&part->paces[CAUSE_COMPUTE], taken, latest, false).expected;
}

static bool add_load(study_part *part, const span *timed)
{
    study *self = part->whole;
    account_key thread = {.rank = timed->rank, .thread = timed->thread, .phase = timed->phase};
    rank_study *rank = &self->ranks[timed->rank];
    account *load = book_account(&part->loads, thread, &rank->load_mark);
    if (!load)
        return false;
    double seconds = timed->end - timed->start;
    load->seconds += seconds;
    load->work += seconds * (timed->threads > 1 ? (double)timed->threads : 1);
    rank->pooled_seconds += seconds;
    if (timed->ending == SPAN_DONE && timed->end > rank->last_result)
        rank->last_result = timed->end;
    return true;
}

/* By its time on a core or in the queue for one, since the span may have stood still too. */
static void note_work_in_stall(study *self, const span *timed)
{
    const silences *stall = &self->ranks[0].silent;
    if (timed->start >= stall->until || timed->end <= stall->from || timed->end == timed->start)
        return;
    double overlap = fmin(timed->end, stall->until) - fmax(timed->start, stall->from);
    double active = part_of_span(timed, timed->cpu_seconds + amount(timed->runnable_seconds));
    self->ranks[timed->rank].worked_in_stall +=
        overlap * active / (timed->end - timed->start) * fmax((double)timed->threads, 1);
}

ALWAYS_INLINE void prefetch_cells(const study *self, const span *spans, size_t count)
{
    for (const span *timed = spans; timed < spans + count; timed++) {
        heat_map_prefetch(&self->phases[timed->phase], timed);
        size_t window = window_at(self, timed->start);
        for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
            cpu_prefetch(&self->windows[cause][timed->rank][window], sizeof(effort));
    }
}

static covey_status measure_batch(void *user, const span *spans, size_t count, covey_error *error)
{
    study_part *part = user;
    study *self = part->whole;
    if (spans_are_interleaved(spans, count)) {
        prefetch_cells(self, spans, count);
        prefetch_ranks(part, spans, count);
    }
    for (const span *timed = spans; timed < spans + count; timed++) {
        if (!is_shared(timed) || timed->phase == PHASE_MESSAGE)
            continue;
        phase_study *phase = &self->phases[timed->phase];
        effort made = measure_compute(part, timed);
        heat_map_add(phase, timed, made);
        note_work_in_stall(self, timed);
        effort_add(&made, measure_transfer(part, timed));
        if (phase->in_rounds)
            rounds_measure_span(part, timed, made, work_dealt(part, timed));
        else if (!add_load(part, timed))
            return NO_MEMORY(error);
    }
    return COVEY_OK;
}

/* A program's ranks always want their cores, so a crowded one queues in proportion to its time. */
static effort against_lower_factor(pace_book *book, sample taken, bookmark *latest, bool crowded)
{
    effort made = against_baseline(book, taken, latest, false);
    if (made.spans > 0 && crowded) {
        double own_expected = book_account(book, taken.key, latest)->own_pace * taken.work;
        double own_share = fmax(taken.own_seconds / taken.seconds, 1e-3);
        made.expected = fmaxf(made.expected, (float)fmin(own_expected / own_share, taken.seconds));
    }
    return made;
}

/* By its instructions if they were counted, and else by its CPU time. */
static effort measure_pace(study_part *part, const span *timed, bool crowded)
{
    study *self = part->whole;
    pace_book *book = &part->paces[CAUSE_COMPUTE];
    rank_study *rank = &self->ranks[timed->rank];
    effort made =
        against_lower_factor(book, instruction_sample(self, timed), &rank->work_mark, crowded);
    return made.spans > 0
               ? made
               : against_lower_factor(book, awake_sample(timed), &rank->cpu_mark, crowded);
}

static covey_status measure_program(void *user, const span *spans, size_t count, covey_error *error)
{
    study_part *part = user;
    study *self = part->whole;
    for (const span *timed = spans; timed < spans + count; timed++) {
        float seconds = (float)(timed->end - timed->start);
        if (timed->phase == PHASE_MESSAGE) {
            if (!links_measure(self, timed))
                return NO_MEMORY(error);
            continue;
        }
        if (timed->iteration >= 0)
            heat_map_add(&self->phases[timed->phase], timed,
                         (effort){seconds, (float)timed->steps + FLT_MIN, 1});
        bool crowded = self->ranks[timed->rank].crowded;
        effort made = measure_pace(part, timed, crowded);
        record_effort(part, CAUSE_COMPUTE, timed, made);
        if (timed->phase != PHASE_COMPUTE)
            continue;
        effort dealt = crowded ? measure_pace(part, timed, false) : made;
        spread(self, self->computation[timed->rank], timed,
               (effort){seconds, seconds - fmaxf(dealt.seconds - dealt.expected, 0), 1});
    }
    return COVEY_OK;
}

/* Work may grow dearer as it goes, or the whole machine busier. Where nearly all ranks worked in a
 * window, their fastest quartile there raises the baseline. */
static void allow_for_drift(study *self, effort (*windows)[WINDOWS])
{
    size_t ranks = self->run->rank_count, measured = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        measured += effort_over(windows[rank], 0, WINDOWS).expected > 0;
    for (size_t window = 0; window < WINDOWS; window++) {
        size_t active = 0;
        for (size_t rank = 0; rank < ranks; rank++)
            if (windows[rank][window].expected > 0)
                self->scratch[active++] =
                    (weighted){(float)effort_factor(windows[rank][window]), 1};
        float drift =
            4 * active > 3 * measured ? (float)fastest_quartile(self->scratch, active) : 1;
        for (size_t rank = 0; drift > 1 && rank < ranks; rank++)
            windows[rank][window].expected *= drift;
    }
}

static covey_status merge_parts(study *self, covey_error *error)
{
    jitter_tally jitter[CAUSE_COUNT] = {0};
    for (const study_part *part = self->parts; part < self->parts + self->split.parts; part++) {
        buffer_put(&self->loads, part->loads.accounts.data, part->loads.accounts.size, 1);
        for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
            jitter_merge(&jitter[cause], &part->jitter[cause]);
    }
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
        self->deviation[cause] = jitter_deviation(&jitter[cause]);
    for (job_phase which = 0; which < PHASE_COUNT; which++)
        if (self->phases[which].in_rounds && !rounds_merge(self, which))
            return NO_MEMORY(error);
    TRY(buffer_status(&self->loads, error));
    qsort(self->loads.data, BUFFER_COUNT(&self->loads, account), sizeof(account),
          compare_account_keys);
    return COVEY_OK;
}

covey_status measure_spans(study *self, covey_error *error)
{
    size_t ranks = self->run->rank_count;
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
        self->windows[cause] = arena_alloc(&self->memory, ranks, sizeof *self->windows[cause]);
    if (self->is_program)
        self->computation = arena_alloc(&self->memory, ranks, sizeof *self->computation);
    for (size_t rank = 0; rank < ranks; rank++) {
        self->ranks[rank].instruction_rate = 0;
        self->ranks[rank].task.goes_on = false;
    }
    heat_maps_open(self);
    if (self->memory.failed || self->result->memory.failed)
        return NO_MEMORY(error);
    TRY(study_visit(self, self->is_program ? measure_program : measure_batch, error));
    TRY(merge_parts(self, error));
    rounds_allow_for_sampling(self);
    heat_maps_close(self);
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
        allow_for_drift(self, self->windows[cause]);
    double pooled = 0, shared = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        pooled += self->ranks[rank].pooled_seconds;
        shared += self->ranks[rank].shared_seconds;
        rank_verdict *verdict = &self->result->ranks[rank];
        verdict->compute_factor = overall_factor(self, CAUSE_COMPUTE, rank);
        verdict->transfer_factor = overall_factor(self, CAUSE_TRANSFER, rank);
    }
    self->pooled_share = shared > 0 ? pooled / shared : 1;
    return COVEY_OK;
}
