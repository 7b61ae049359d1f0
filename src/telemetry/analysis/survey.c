/* The first pass: totals, silences, the extent of each phase, and the baselines. */
#include "src/telemetry/analysis/chores.h"
#include "src/telemetry/analysis/effort.h"
#include "src/telemetry/analysis/links.h"
#include "src/telemetry/analysis/rounds.h"
#include "src/telemetry/analysis/thresholds.h"

#include <string.h>

/* A silence comes in pieces while it lasts. */
static void note_silence(silences *silent, const span *timed)
{
    if (!silent->latest_goes_on) {
        silent->count++;
        silent->latest_from = timed->start;
    }
    silent->latest_until = timed->end;
    silent->latest_goes_on = timed->ending == SPAN_CONTINUES;
    silent->total += timed->end - timed->start;
    if (silent->latest_until - silent->latest_from >= silent->until - silent->from) {
        silent->from = silent->latest_from;
        silent->until = silent->latest_until;
        silent->answered = timed->ending == SPAN_DONE;
    }
}

static void note_extent(phase_study *phase, size_t spans, double start, double end)
{
    if (phase->spans == 0 || start < phase->start)
        phase->start = start;
    if (end > phase->end)
        phase->end = end;
    phase->spans += spans;
}

static void note_iteration(phase_study *phase, int64_t iteration)
{
    if (!phase->has_work || iteration < phase->first_iteration)
        phase->first_iteration = iteration;
    if (iteration > phase->last_iteration)
        phase->last_iteration = iteration;
    phase->has_work = true;
}

static void note_in_phase(study_part *part, const span *timed)
{
    phase_study *phase = &part->phases[timed->phase];
    note_extent(phase, 1, timed->start, timed->end);
    rounds_note_span(part, timed);
    if (amount(timed->work) > 0)
        note_iteration(phase, timed->iteration > 0 ? timed->iteration : 0);
}

static void note_in_rank(rank_study *rank, const span *timed)
{
    rank->shared_seconds += timed->end - timed->start;
    rank->queued_seconds += part_of_span(timed, timed->runnable_seconds);
    rank->io_seconds += part_of_span(timed, timed->io_seconds);
    rank->knows_queueing |= timed->runnable_seconds >= 0;
    if (timed->end > rank->last_seen)
        rank->last_seen = timed->end;
}

/* A slice of a program covers many iterations, which are no rounds: its ranks' slices differ. */
static void note_iterations(phase_study *phase, const span *timed)
{
    if (timed->iteration < 0)
        return;
    int64_t further =
        timed->steps > 1 && timed->steps < INT64_MAX - timed->iteration ? timed->steps - 1 : 0;
    note_iteration(phase, timed->iteration);
    note_iteration(phase, timed->iteration + further);
}

static bool survey_program(study_part *part, const span *timed)
{
    study *self = part->whole;
    rank_study *rank = &self->ranks[timed->rank];
    rank_verdict *verdict = &self->result->ranks[timed->rank];
    bool is_busy = timed->phase == PHASE_COMPUTE || timed->phase == PHASE_FILE;
    *(is_busy ? &verdict->busy_seconds : &verdict->wait_seconds) += timed->end - timed->start;
    note_in_rank(rank, timed);
    note_extent(&part->phases[timed->phase], 1, timed->start, timed->end);
    note_iterations(&part->phases[timed->phase], timed);
    sample counted = instruction_sample(self, timed);
    part->has_instructions |= counted.work > 0;
    return enter(&part->paces[CAUSE_COMPUTE], counted, &rank->work_mark) &&
           enter(&part->paces[CAUSE_COMPUTE], awake_sample(timed), &rank->cpu_mark);
}

static bool survey_job(study_part *part, const span *timed)
{
    study *self = part->whole;
    self->result->ranks[timed->rank].busy_seconds += timed->end - timed->start;
    self->result->ranks[timed->rank].wait_seconds += amount(timed->wait_seconds);
    if (!is_shared(timed)) {
        self->phases[timed->phase].root_seconds += timed->end - timed->start;
        chores_add(&self->chores, timed);
        return true;
    }
    rank_study *rank = &self->ranks[timed->rank];
    note_in_rank(rank, timed);
    note_in_phase(part, timed);
    return enter(&part->paces[CAUSE_COMPUTE], work_sample(timed), &rank->work_mark) &&
           enter(&part->paces[CAUSE_COMPUTE], cpu_sample(timed), &rank->cpu_mark) &&
           enter(&part->paces[CAUSE_TRANSFER], transfer_sample(self, timed), &rank->transfer_mark);
}

static covey_status survey_batch(void *user, const span *spans, size_t count, covey_error *error)
{
    study_part *part = user;
    study *self = part->whole;
    if (spans_are_interleaved(spans, count))
        prefetch_ranks(part, spans, count);
    for (const span *timed = spans; timed < spans + count; timed++) {
        bool has_memory = true;
        if (timed->phase == PHASE_SILENT)
            note_silence(&self->ranks[timed->rank].silent, timed);
        else if (timed->phase == PHASE_MESSAGE)
            has_memory = !self->is_program || links_survey(self, timed);
        else
            has_memory = self->is_program ? survey_program(part, timed) : survey_job(part, timed);
        if (!has_memory)
            return NO_MEMORY(error);
    }
    return COVEY_OK;
}

static void merge_part(study *self, const study_part *part)
{
    self->has_instructions |= part->has_instructions;
    for (job_phase which = 0; which < PHASE_COUNT; which++) {
        phase_study *phase = &self->phases[which];
        const phase_study *own = &part->phases[which];
        phase->pieces += own->pieces;
        if (own->spans > 0)
            note_extent(phase, own->spans, own->start, own->end);
        if (own->has_work) {
            note_iteration(phase, own->first_iteration);
            note_iteration(phase, own->last_iteration);
        }
    }
}

static bool set_baselines(study *self, slow_cause cause)
{
    pace_book **books = ARENA_ARRAY(&self->memory, pace_book *, self->split.parts);
    for (size_t i = 0; books && i < self->split.parts; i++)
        books[i] = &self->parts[i].paces[cause];
    return books && books_set_baselines(books, self->split.parts, self->run->rank_count);
}

/* If most ranks wait for cores, the job as a whole is short of them, whatever its masks say. */
static void mark_crowded_ranks(study *self)
{
    size_t working = 0, queueing = 0;
    for (const rank_study *rank = self->ranks; rank < self->ranks + self->run->rank_count; rank++) {
        working += rank->shared_seconds > 0;
        queueing += rank->queued_seconds > QUEUED_SHARE * rank->shared_seconds;
    }
    for (size_t rank = 0; rank < self->run->rank_count; rank++)
        self->ranks[rank].crowded =
            2 * queueing > working || self->run->ranks[rank].threads_per_core > 1.01;
}

static void lay_out_windows(study *self)
{
    double first = INFINITY, last = 0;
    for (const phase_study *phase = self->phases; phase < self->phases + PHASE_COUNT; phase++) {
        if (phase->spans) {
            first = fmin(first, phase->start);
            last = fmax(last, phase->end);
        }
    }
    self->first_window = fmin(first, last);
    self->window_seconds = fmax(last - self->first_window, 1e-6) / WINDOWS;
}

covey_status survey_spans(study *self, covey_error *error)
{
    const trace *run = self->run;
    for (size_t rank = 0; rank < run->rank_count; rank++) {
        self->threads += threads_of(self, rank);
        self->ranks[rank].elsewhere =
            strcmp(run->ranks[rank].place.path, run->ranks[0].place.path) != 0;
    }
    if (self->is_program && !links_begin(self))
        return NO_MEMORY(error);
    TRY(study_visit(self, survey_batch, error));
    TRY(buffer_status(&self->chores, error));
    for (size_t i = 0; i < self->split.parts; i++)
        merge_part(self, &self->parts[i]);
    for (job_phase which = 0; which < PHASE_COUNT; which++) {
        if (!rounds_merge(self, which))
            return NO_MEMORY(error);
        rounds_recognise(&self->phases[which]);
    }
    if (!set_baselines(self, CAUSE_COMPUTE) || !set_baselines(self, CAUSE_TRANSFER))
        return NO_MEMORY(error);
    mark_crowded_ranks(self);
    lay_out_windows(self);
    return COVEY_OK;
}
