#include "src/predict/watching.h"

#include "ensembles/drift.h"
#include "src/predict/footprint.h"
#include "src/table/read/source.h"

/* A result has the size of the profile, so tasks are long. */
enum { TASK_ROWS = 1 << 17 };

/* An order is the tally as it stands before its run, but for the sums, and the run. */
static covey_status tally_run(const shared_task *task, arena *memory, covey_error *error)
{
    const prediction *self = task->job;
    cursor order = task->order;
    drift_tally tally = drift_tally_make(self->model, memory);
    tally.rows = cursor_u64(&order);
    tally.random.state = cursor_u64(&order);
    spill_run run = spill_run_read(&order);
    size_t width = run.entries->width;
    double *cells = ARENA_ARRAY(memory, double, run.entries->rows *width);
    if (memory->failed)
        return NO_MEMORY(error);
    for (const spill_entry *entry = run.entries; entry < run.entries + run.count; entry++) {
        TRY(control_check(task->control, error));
        TRY(spill_read(task->scratch, entry, CELL_F64, cells, error));
        drift_tally_add(&tally, &(chunk){entry->first_row, entry->rows, width, cells, NULL});
    }
    buffer_put(task->result, tally.sums, profile_size(tally.features), sizeof *tally.sums);
    return COVEY_OK;
}

covey_status watch_run(const shared_task *task, covey_error *error)
{
    arena memory = {0};
    covey_status status = tally_run(task, &memory, error);
    arena_release(&memory);
    return status;
}

typedef struct {
    const spill *parked;
    size_t entries_each;
    drift_tally total, *before; /* each task */
} watching;

static void order_run(void *user, size_t task, buffer *order)
{
    const watching *self = user;
    buffer_put_u64(order, self->before[task].rows);
    buffer_put_u64(order, self->before[task].random.state);
    spill_run_write(spill_run_at(self->parked, task, self->entries_each), order);
}

static covey_status take_sums(void *user, size_t task, cursor result, covey_error *error)
{
    (void)task;
    (void)error;
    drift_tally *total = &((watching *)user)->total;
    for (size_t i = 0, size = profile_size(total->features); i < size; i++)
        total->sums[i] += cursor_f64(&result);
    return COVEY_OK;
}

static covey_status watch_in(prediction *self, arena *memory, covey_error *error)
{
    size_t chunk_rows = chunk_rows_for(self->parked.width);
    watching state = {&self->parked, divide_up(TASK_ROWS, chunk_rows),
                      drift_tally_make(self->model, memory), NULL};
    size_t count = spill_run_count(&self->parked, state.entries_each);
    state.before = ARENA_ARRAY(memory, drift_tally, count);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t task = 0; task < count; task++) {
        spill_run run = spill_run_at(&self->parked, task, state.entries_each);
        state.before[task] = state.total;
        for (size_t i = 0; i < run.count; i++)
            drift_tally_skip(&state.total, run.entries[i].rows);
    }
    shared_pass pass = {.run = watch_run,
                        .count = count,
                        .job = self,
                        .parked = &self->parked,
                        .owner_bytes = footprint_fixed(self->model, 0),
                        .task_bytes =
                            (profile_size(state.total.features) + chunk_rows * self->parked.width) *
                            sizeof(double),
                        .order = order_run,
                        .take = take_sums,
                        .user = &state};
    TRY(pass_run(self->helpers, &pass, &self->job->options->reading.stop, error));
    drift_report(self->model, &state.total, source_name(self->table), self->job->audience);
    return COVEY_OK;
}

covey_status watch_parked_rows(prediction *self, covey_error *error)
{
    if (!self->job->audience->function || !self->model->profile)
        return COVEY_OK;
    arena memory = {0};
    covey_status status = watch_in(self, &memory, error);
    arena_release(&memory);
    return status;
}
