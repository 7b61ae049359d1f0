#include "src/table/read/scan.h"

#include "src/base/cpu.h"
#include "src/table/read/footprint.h"

#include <stdlib.h>

enum { TASK_BYTES = 1 << 23 };

static bool start_tallies(scan *seen, size_t width)
{
    seen->lowest = ARENA_ARRAY(&seen->memory, double, width);
    seen->highest = ARENA_ARRAY(&seen->memory, double, width);
    seen->missing = ARENA_ARRAY(&seen->memory, uint64_t, width);
    for (size_t c = 0; !seen->memory.failed && c < width; c++) {
        seen->lowest[c] = INFINITY;
        seen->highest[c] = -INFINITY;
    }
    return !seen->memory.failed;
}

covey_status scan_start(scan *seen, size_t width, covey_error *error)
{
    seen->sample = (row_reservoir){.capacity = sample_rows_for(width), .memory = &seen->memory};
    seen->sample.rows.cells = ARENA_ARRAY(&seen->memory, double, seen->sample.capacity *width);
    return start_tallies(seen, width) ? COVEY_OK : NO_MEMORY(error);
}

VECTORISED static void tally_columns(const chunk *rows, double *restrict lowest,
                                     double *restrict highest, uint64_t *restrict missing)
{
    size_t width = rows->width;
    for (size_t r = 0; r < rows->rows; r++) {
        const double *cells = rows->cells + r * width;
        for (size_t c = 0; c < width; c++) {
            lowest[c] = cells[c] < lowest[c] ? cells[c] : lowest[c];
            highest[c] = cells[c] > highest[c] ? cells[c] : highest[c];
            missing[c] += isnan(cells[c]) != 0;
        }
    }
}

covey_status scan_chunk(void *user, const chunk *rows, covey_error *error)
{
    scan *seen = user;
    if (!seen->lowest)
        TRY(scan_start(seen, rows->width, error));
    tally_columns(rows, seen->lowest, seen->highest, seen->missing);
    TRY(reservoir_add(&seen->sample, rows, error));
    if (!seen->parked)
        return COVEY_OK;
    TRY(spill_append(seen->parked, rows, error));
    seen->type = cell_wider(seen->type, spill_newest_type(seen->parked));
    return COVEY_OK;
}

/* A row that ends up in the sample. */
typedef struct {
    uint32_t row, slot; /* the row counts from the task's first */
} pick;

static int by_row(const void *left, const void *right)
{
    return (int)((const pick *)left)->row - (int)((const pick *)right)->row;
}

/* An order is a run and its picks. A result is each pick's slot and cells, after their number, and
 * then the tallies. */
static covey_status scan_entries(const shared_task *task, scan *seen, covey_error *error)
{
    cursor order = task->order;
    spill_run run = spill_run_read(&order);
    size_t width = run.entries->width, count = order.left / sizeof(pick);
    pick *next = arena_copy(&seen->memory, order.next, count, sizeof *next);
    double *cells = ARENA_ARRAY(&seen->memory, double, run.entries->rows *width);
    if (!start_tallies(seen, width))
        return NO_MEMORY(error);
    const pick *end = next + count;
    qsort(next, count, sizeof *next, by_row);
    buffer_put_u64(task->result, count);
    for (size_t i = 0, first = 0; i < run.count; first += run.entries[i++].rows) {
        chunk rows = {.rows = run.entries[i].rows, .width = width, .cells = cells};
        TRY(control_check(task->control, error));
        TRY(spill_read(task->scratch, &run.entries[i], CELL_F64, cells, error));
        tally_columns(&rows, seen->lowest, seen->highest, seen->missing);
        seen->type = cell_wider(seen->type, cells_narrowest(cells, rows.rows * width));
        for (; next < end && next->row < first + rows.rows; next++) {
            buffer_put_u64(task->result, next->slot);
            buffer_put(task->result, cells + (next->row - first) * width, width, sizeof *cells);
        }
    }
    buffer_put_u64(task->result, seen->type);
    buffer_put(task->result, seen->lowest, width, sizeof(double));
    buffer_put(task->result, seen->highest, width, sizeof(double));
    buffer_put(task->result, seen->missing, width, sizeof(uint64_t));
    return COVEY_OK;
}

covey_status scan_run(const shared_task *task, covey_error *error)
{
    scan seen = {0};
    covey_status status = scan_entries(task, &seen, error);
    arena_release(&seen.memory);
    return status;
}

typedef struct {
    scan *seen;
    size_t entries_each;
    uint64_t *sampled; /* the row in each slot */
} scanning;

static void order_scan(void *user, size_t task, buffer *order)
{
    const scanning *self = user;
    spill_run run = spill_run_at(self->seen->parked, task, self->entries_each);
    spill_run_write(run, order);
    for (uint32_t slot = 0; slot < self->seen->sample.rows.rows; slot++) {
        uint64_t row = self->sampled[slot] - run.entries->first_row;
        if (row < run.rows)
            buffer_put(order, &(pick){(uint32_t)row, slot}, 1, sizeof(pick));
    }
}

static covey_status take_scan(void *user, size_t task, cursor result, covey_error *error)
{
    (void)task;
    (void)error;
    scan *seen = ((scanning *)user)->seen;
    size_t width = seen->parked->width;
    for (uint64_t left = cursor_u64(&result); left > 0; left--) {
        double *row = (double *)seen->sample.rows.cells + cursor_u64(&result) * width;
        cursor_copy(&result, row, width * sizeof *row);
    }
    seen->type = cell_wider(seen->type, (cell_type)cursor_u64(&result));
    const double *lowest = cursor_take(&result, width, sizeof *lowest);
    const double *highest = cursor_take(&result, width, sizeof *highest);
    for (size_t c = 0; c < width; c++) {
        seen->lowest[c] = lowest[c] < seen->lowest[c] ? lowest[c] : seen->lowest[c];
        seen->highest[c] = highest[c] > seen->highest[c] ? highest[c] : seen->highest[c];
        seen->missing[c] += cursor_u64(&result);
    }
    return COVEY_OK;
}

covey_status scan_parked(scan *seen, const read_options *options, covey_error *error)
{
    spill *parked = seen->parked;
    size_t width = parked->width, chunk_bytes = chunk_rows_for(width) * width * sizeof(double);
    size_t wanted = options->helpers->task_bytes ? options->helpers->task_bytes : TASK_BYTES;
    TRY(scan_start(seen, width, error));
    TRY(spill_cut(parked, chunk_rows_for(width), error));
    size_t capacity = seen->sample.capacity;
    scanning self = {seen, divide_up(wanted, size_max(chunk_bytes, 1)),
                     ARENA_ARRAY(&seen->memory, uint64_t, capacity + 1)};
    if (!self.sampled)
        return NO_MEMORY(error);
    for (uint64_t row = 0; row < parked->rows; row++)
        self.sampled[size_min(reservoir_slot(row, capacity), capacity)] = row;
    seen->sample.rows.rows = size_min(parked->rows, capacity);
    shared_pass pass = {.run = scan_run,
                        .count = spill_run_count(parked, self.entries_each),
                        .parked = parked,
                        .owner_bytes = preparation_bytes(width),
                        .task_bytes = self.entries_each * chunk_bytes,
                        .order = order_scan,
                        .take = take_scan,
                        .user = &self};
    return pass_run(options->helpers, &pass, &options->stop, error);
}
