#include "src/telemetry/analysis/analysis.h"

#include "src/base/order.h"
#include "src/telemetry/analysis/cost.h"
#include "src/telemetry/analysis/links.h"
#include "src/telemetry/analysis/positions.h"
#include "src/telemetry/analysis/rounds.h"
#include "src/telemetry/analysis/wording.h"

#include <stdlib.h>
#include <string.h>

static int costliest_first(const void *a, const void *b)
{
    const finding *first = a, *second = b;
    if (first->cost_seconds != second->cost_seconds)
        return first->cost_seconds > second->cost_seconds ? -1 : 1;
    if (first->kind != second->kind || !first->rank_count || !second->rank_count)
        return (int)first->kind - (int)second->kind;
    return ORDER(first->ranks[0], second->ranks[0]);
}

static const char *outcome_in_words(study *self)
{
    const analysis *result = self->result;
    if (result->finding_count == 1)
        return WORDS(self, "with one finding, which cost %s",
                     words_for_cost(self, result->findings->cost_seconds));
    if (result->finding_count > 1)
        return WORDS(self, "with %zu findings, of which the worst cost %s", result->finding_count,
                     words_for_cost(self, result->findings->cost_seconds));
    size_t compared = 0;
    for (size_t rank = 0; rank < self->run->rank_count; rank++)
        compared += !isnan(result->ranks[rank].compute_factor);
    if (compared == 0 && self->run->rank_count > 1)
        return "with no finding, though it had no work by which to compare ranks";
    return self->run->state == TRACE_FINISHED ? "and nothing held it up"
                                              : "with no finding in that time";
}

static void conclude(study *self)
{
    analysis *result = self->result;
    const trace *run = self->run;
    size_t count = BUFFER_COUNT(&self->findings, finding);
    if (count > 0) {
        qsort(self->findings.data, count, sizeof(finding), costliest_first);
        result->findings = arena_copy(&result->memory, self->findings.data, count, sizeof(finding));
        result->finding_count = result->findings ? count : 0;
    }
    result->verdict =
        WORDS(self, "The %s job %s %s s on %zu rank%s, %s%s.", run->job,
              run->state == TRACE_FINISHED ? "took" : "is unfinished after",
              words_for_number(self, run->seconds), run->rank_count,
              run->rank_count == 1 ? "" : "s", outcome_in_words(self), positions_in_words(self));
}

static covey_status carry_out(study *self, covey_error *error)
{
    TRY(survey_spans(self, error));
    TRY(measure_spans(self, error));

    blame_frozen_ranks(self);
    blame_slow_ranks(self);
    (self->is_program ? acquit_the_unawaited : acquit_busy_root)(self);
    blame_moving_straggler(self);
    cost_prepare(self);

    find_blamed_places(self);
    find_slow_links(self);
    find_hang(self);
    find_moving_straggler(self);
    find_imbalance(self);
    find_io_wait(self);
    find_oversubscription(self);
    conclude(self);
    return COVEY_OK;
}

static void release_parts(study *self)
{
    for (size_t i = 0; self->parts && i < self->split.parts; i++) {
        study_part *part = &self->parts[i];
        for (size_t phase = 0; phase < PHASE_COUNT; phase++)
            rounds_forget(&part->phases[phase]);
        for (size_t cause = 0; cause < CAUSE_COUNT; cause++)
            book_release(&part->paces[cause]);
        book_release(&part->loads);
    }
}

covey_status analyse(const trace *run, size_t threads, analysis *result, covey_error *error)
{
    *result = (analysis){.verdict = ""};
    result->ranks = ARENA_ARRAY(&result->memory, rank_verdict, run->rank_count);
    study self = {.run = run, .result = result, .is_program = strcmp(run->job, "profile") == 0};
    self.instruction_slot = trace_counter_slot(run, "instructions");
    self.cpu_slot = trace_counter_slot(run, "cpu_nanoseconds");
    self.counts_instructions =
        self.is_program && self.instruction_slot < COUNTER_COUNT && self.cpu_slot < COUNTER_COUNT;
    self.ranks = ARENA_ARRAY(&self.memory, rank_study, run->rank_count);
    self.scratch = ARENA_ARRAY(&self.memory, weighted, run->rank_count);
    self.chosen = ARENA_ARRAY(&self.memory, uint32_t, run->rank_count);
    self.split = trace_split_for(run, threads, 1);
    self.parts = ARENA_ARRAY(&self.memory, study_part, self.split.parts);
    for (size_t i = 0; self.parts && i < self.split.parts; i++)
        self.parts[i].whole = &self;

    covey_status status = COVEY_OK;
    if (result->ranks && !self.memory.failed)
        status = carry_out(&self, error);
    if (result->memory.failed || self.memory.failed || self.findings.failed)
        status = NO_MEMORY(error);

    for (size_t phase = 0; phase < PHASE_COUNT; phase++)
        rounds_forget(&self.phases[phase]);
    release_parts(&self);
    links_release(&self);
    buffer_release(&self.loads);
    buffer_release(&self.chores);
    buffer_release(&self.findings);
    arena_release(&self.memory);
    return status;
}

void analysis_release(analysis *result)
{
    arena_release(&result->memory);
    *result = (analysis){0};
}
