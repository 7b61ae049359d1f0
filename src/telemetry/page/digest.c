#include "src/telemetry/page/digest.h"

#include "src/base/cpu.h"
#include "src/telemetry/page/heat_rows.h"
#include "src/telemetry/page/overview.h"
#include "src/telemetry/page/rank_table.h"
#include "src/telemetry/page/task_times.h"
#include "src/telemetry/page/timeline.h"

typedef struct {
    row_layout layout;
    timeline times;
    task_times tasks;
    totals sums;
    arena memory;
} digest;

/* All sums are kept by rank or by row, and no two threads share a row. */
static covey_status add_spans(void *user, const span *spans, size_t count, covey_error *error)
{
    digest *self = user;
    if (spans_are_interleaved(spans, count))
        for (size_t i = 0; i < count; i++)
            cpu_prefetch(&self->sums.by_rank[spans[i].rank], sizeof(total));
    for (const span *timed = spans; timed < spans + count; timed++) {
        if (timed->phase == PHASE_MESSAGE) /* a sample, which takes no time */
            continue;
        size_t row = self->layout.row_of_rank[timed->rank];
        if (!timeline_add(&self->times, row, timed))
            return NO_MEMORY(error);
        task_times_add(&self->tasks, row, timed);
        totals_add(&self->sums, row, timed);
    }
    return COVEY_OK;
}

static covey_status gather(digest *self, const studied_run *studied, covey_error *error)
{
    TRY(rows_lay_out(studied, &self->memory, &self->layout, error));
    TRY(timeline_open(&self->times, studied->run, &self->layout, &self->memory, error));
    TRY(task_times_open(&self->tasks, studied->found, self->layout.count, &self->memory, error));
    TRY(totals_open(&self->sums, studied->run, self->layout.count, &self->memory, error));
    trace_split split = trace_split_for(studied->run, studied->threads, self->layout.block);
    TRY(trace_visit_parts(studied->run, &(split_pass){split, FIELDS_ALL, add_spans, self, 0},
                          error));
    totals_close(&self->sums);
    return COVEY_OK;
}

static json_t *describe(digest *self, const studied_run *studied)
{
    return json_pack(
        "{so so so so so so so so}", "overview", overview_describe(studied), "places",
        rank_table_describe_places(studied->run), "ranks",
        rank_table_describe(studied, &self->layout, &self->sums), "timeline",
        timeline_describe(&self->times), "heatMaps", heat_rows_describe(studied, &self->layout),
        "tasks", task_times_describe(&self->tasks), "counters",
        totals_describe_counters(&self->sums), "byPhase", totals_describe_phases(&self->sums));
}

covey_status digest_run(const studied_run *studied, json_t **described, covey_error *error)
{
    digest self = {0};
    covey_status status = gather(&self, studied, error);
    *described = status == COVEY_OK ? describe(&self, studied) : NULL;
    timeline_release(&self.times);
    task_times_release(&self.tasks);
    arena_release(&self.memory);
    return status == COVEY_OK && !*described ? NO_MEMORY(error) : status;
}
