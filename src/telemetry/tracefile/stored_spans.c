/* Each part of a pass goes through the file at its own speed. In every block it looks at whose the
 * spans are, and reads the other columns only from the first of its own to the last. */
#include "src/telemetry/tracefile/stored_spans.h"

#include "src/base/cpu.h"
#include "src/base/thread_pool.h"

#include <stdlib.h>

enum { BLOCK_ROWS = 1 << 12, CHECKED_AT_ONCE = 1 << 16 };

/* What the parts have in common. A field that the file lacks or that never changes is set once. */
typedef struct {
    const trace *run;
    const stored_spans *stored;
    const split_pass *pass;
    stored_column *columns[SPAN_COLUMNS]; /* that must be read */
    size_t column_count;
    span blank;
    covey_error *outcomes; /* of the columns' checks, and then of the parts */
} pass_plan;

typedef struct {
    const pass_plan *plan;
    void *user;
    uint32_t first_rank, last_rank;
    uint32_t ranks[BLOCK_ROWS];
    uint8_t phases[BLOCK_ROWS];
    uint16_t own_rows[BLOCK_ROWS];
    span batch[SPAN_BATCH];
    uint8_t blocks[SPAN_COLUMNS][BLOCK_ROWS * sizeof(uint64_t)];
} part_reader;

static covey_status check_once(const file *source, stored_column *stored, covey_error *error)
{
    if (stored->is_checked)
        return COVEY_OK;
    uint8_t bytes[CHECKED_AT_ONCE];
    uint32_t checksum = 0;
    size_t size = stored->array.shape[0] * column_width(stored->column);
    for (size_t done = 0; done < size; done += sizeof bytes) {
        size_t part = size_min(size - done, sizeof bytes);
        TRY(file_read(source, stored->array.offset + done, bytes, part, error));
        checksum = archive_checksum(checksum, bytes, part);
    }
    stored->is_checked = checksum == stored->array.checksum;
    return stored->is_checked ? COVEY_OK : ARCHIVE_DAMAGED(source->path, stored->array.name, error);
}

static void check_column(void *context, size_t index, size_t thread)
{
    (void)thread;
    const pass_plan *plan = context;
    covey_error *outcome = &plan->outcomes[index];
    outcome->status = check_once(&plan->stored->source, plan->columns[index], outcome);
}

static covey_status read_rows(const stored_spans *stored, const stored_column *from, size_t first,
                              size_t rows, void *items, covey_error *error)
{
    size_t width = column_width(from->column);
    return file_read(&stored->source, from->array.offset + first * width, items, rows * width,
                     error);
}

static inline bool is_own(const part_reader *self, size_t row)
{
    uint32_t rank = self->phases[row] == PHASE_MESSAGE ? 0 : self->ranks[row];
    return rank - self->first_rank <= self->last_rank - self->first_rank;
}

VECTORISED static uint32_t count_own_rows(const part_reader *self, size_t rows)
{
    uint32_t count = 0;
    for (size_t row = 0; row < rows; row++)
        count += is_own(self, row);
    return count;
}

/* Counts them from the first, which it returns. */
static size_t list_own_rows(part_reader *self, size_t count)
{
    size_t first = 0;
    while (!is_own(self, first))
        first++;
    for (size_t row = first, listed = 0; listed < count; row++) {
        self->own_rows[listed] = (uint16_t)(row - first);
        listed += is_own(self, row);
    }
    return first;
}

/* Leaves the part's `*count` spans among these rows at the start of `blocks`. */
static covey_status read_block(part_reader *self, size_t first, size_t rows, size_t *count,
                               covey_error *error)
{
    const pass_plan *plan = self->plan;
    const stored_spans *stored = plan->stored;
    *count = rows;
    if (plan->pass->split.parts > 1) {
        TRY(read_rows(stored, &stored->columns[COLUMN_RANK], first, rows, self->ranks, error));
        TRY(read_rows(stored, &stored->columns[COLUMN_PHASE], first, rows, self->phases, error));
        *count = count_own_rows(self, rows);
    }
    if (*count == 0)
        return COVEY_OK;
    if (*count < rows) {
        first += list_own_rows(self, *count);
        rows = (size_t)self->own_rows[*count - 1] + 1;
    }
    for (size_t i = 0; i < plan->column_count; i++) {
        TRY(read_rows(stored, plan->columns[i], first, rows, self->blocks[i], error));
        if (*count < rows)
            column_keep(plan->columns[i]->column, self->blocks[i], self->own_rows, *count);
    }
    return COVEY_OK;
}

static covey_status visit_block(part_reader *self, size_t count, covey_error *error)
{
    const pass_plan *plan = self->plan;
    for (size_t first = 0; first < count; first += SPAN_BATCH) {
        size_t rows = size_min(count - first, SPAN_BATCH);
        for (size_t i = 0; i < plan->column_count; i++) {
            trace_column column = plan->columns[i]->column;
            column_unpack(column, self->blocks[i] + first * column_width(column), rows, self->batch,
                          sizeof(span));
        }
        TRY(spans_check(plan->run, self->batch, rows, error));
        TRY(plan->pass->visit(self->user, self->batch, rows, error));
    }
    return COVEY_OK;
}

/* The last part also takes the ranks that the job did not have, so that they are refused. */
static covey_status visit_part(part_reader *self, const pass_plan *plan, size_t part,
                               covey_error *error)
{
    trace_split split = plan->pass->split;
    self->plan = plan;
    self->user = (char *)plan->pass->users + part * plan->pass->user_size;
    self->first_rank = (uint32_t)(part * split.ranks_each);
    self->last_rank =
        part + 1 < split.parts ? (uint32_t)((part + 1) * split.ranks_each - 1) : UINT32_MAX;
    for (size_t i = 0; i < SPAN_BATCH; i++)
        self->batch[i] = plan->blank;
    size_t total = plan->run->span_count;
    for (size_t first = 0, count; first < total; first += BLOCK_ROWS) {
        TRY(read_block(self, first, size_min(total - first, BLOCK_ROWS), &count, error));
        TRY(visit_block(self, count, error));
    }
    return COVEY_OK;
}

static void run_part(void *context, size_t part, size_t thread)
{
    (void)thread;
    const pass_plan *plan = context;
    covey_error *outcome = &plan->outcomes[part];
    part_reader *reader = malloc(sizeof *reader);
    outcome->status = reader ? visit_part(reader, plan, part, outcome) : NO_MEMORY(outcome);
    free(reader);
}

static covey_status run_all(pass_plan *plan, thread_pool *threads, size_t count, thread_work *work,
                            covey_error *error)
{
    thread_pool_run(threads, count, work, plan);
    return first_failure(plan->outcomes, count, error);
}

covey_status stored_spans_visit(const stored_spans *stored, const trace *run,
                                const split_pass *pass, covey_error *error)
{
    size_t parts = pass->split.parts;
    pass_plan plan = {.run = run,
                      .stored = stored,
                      .pass = pass,
                      .blank = span_unmeasured(PHASE_READ),
                      .outcomes = calloc(size_max(parts, SPAN_COLUMNS), sizeof(covey_error))};
    if (!plan.outcomes)
        return NO_MEMORY(error);
    for (size_t i = 0; i < stored->column_count; i++) {
        stored_column *one = &stored->columns[i];
        if (one->array.is_constant)
            column_unpack(one->column, &one->array.constant, 1, &plan.blank, sizeof plan.blank);
        else if (column_is_wanted(one->column, pass->wanted))
            plan.columns[plan.column_count++] = one;
    }
    thread_pool *threads = thread_pool_start(parts);
    covey_status status = run_all(&plan, threads, plan.column_count, check_column, error);
    if (status == COVEY_OK)
        status = run_all(&plan, threads, parts, run_part, error);
    thread_pool_stop(threads);
    free(plan.outcomes);
    return status;
}
