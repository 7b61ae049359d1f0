/* The wide layers of MLPs run as resident coded products, and the other members as in "data". */
#include "src/predict/coded/batch.h"
#include "src/predict/coded/coded.h"
#include "src/predict/coded/others.h"
#include "src/predict/modes.h"

enum { BATCH_BLOCKS_PER_THREAD = 16 };

static size_t bytes_with(const covey_model *model, size_t ranks, size_t threads, size_t tolerance)
{
    coded_bytes coded = coded_bytes_of(model, ranks, tolerance);
    return data_mode.bytes_needed(model, ranks, threads) + coded.shares +
           CODED_FEWEST_ROWS * coded.per_row;
}

/* At the default tolerance; plan_memory() knows the one in force. */
static size_t bytes_needed(const covey_model *model, size_t ranks, size_t threads)
{
    return bytes_with(model, ranks, threads, ranks > 1);
}

static covey_status load_model(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    prediction *self = state;
    self->state = ARENA_ARRAY(&self->memory, coded_layers, 1);
    if (!self->state)
        return NO_MEMORY(error);
    TRY(model_read_members(self->model, self->model_path, NULL, error));
    return coded_layers_create(self->state, self->context, self->model, cursor_u64(&setup), error);
}

static covey_status run_task(void *state, const task_call *call, covey_error *error)
{
    prediction *self = state;
    return call->task >= FIRST_LAYER_TASK ? coded_layers_run(self->state, call, error)
                                          : others_run(self, self->state, call, error);
}

static void release(void *state)
{
    prediction *self = state;
    if (self->state)
        coded_layers_release(self->state);
}

/* Half of the memory to spare goes to larger rounds, and a quarter to larger batches. */
static covey_status plan_memory(prediction *self, size_t tolerance, batch_plan *plan,
                                covey_error *error)
{
    size_t ranks = (size_t)self->context->size, threads = prediction_threads(self);
    memory_limit limit = self->limit;
    size_t least = bytes_with(self->model, ranks, threads, tolerance);
    if (limit.given && limit.bytes < least)
        return BAD_INPUT(error,
                         "coded layers that tolerate %zu of %zu ranks need %s on a rank, and "
                         "--memory allows %s. Raise that, or lower --tolerate.",
                         tolerance, ranks, memory_text((double)least).text,
                         memory_text((double)limit.bytes).text);
    size_t spare = limit.bytes - size_min(least, limit.bytes);
    size_t per_row = coded_bytes_of(self->model, ranks, tolerance).per_row;
    plan->round_rows = size_min(CODED_FEWEST_ROWS + spare / 2 / per_row, CODED_ROUND_ROWS);

    size_t chunk_rows = BUFFER_ITEMS(&self->parked.entries, spill_entry)->rows;
    TRY(prediction_cut_blocks(self, size_max(plan->round_rows / chunk_rows, 1), error));
    size_t block_bytes = prediction_block(self, 0).rows * partial_row_bytes(self->model);
    size_t wanted = size_min(ranks * threads * BATCH_BLOCKS_PER_THREAD, FIRST_LAYER_TASK);
    plan->blocks = size_clamp(spare / 4 / block_bytes, 1, wanted);
    return COVEY_OK;
}

static covey_status run_as_data(prediction *self, covey_error *error)
{
    listener_note(self->job->audience,
                  "the model has no MLP layer of %d units or more, so nothing is coded: running as "
                  "--mode data does",
                  WIDE_LAYER_UNITS);
    TRY(lead_report(self->job, json_pack("{si}", "coded_layers", 0), error));
    return data_mode.lead(self, error);
}

static covey_status run_coded(prediction *self, size_t tolerance, rounds *series,
                              covey_error *error)
{
    job_lead *job = self->job;
    batch_plan plan;
    TRY(plan_memory(self, tolerance, &plan, error));
    buffer setup = {0};
    buffer_put_u64(&setup, tolerance);
    TRY(coordinator_set_up(&job->root, &coded_mode.stage, &setup, error));
    TRY(coordinator_await_ready(&job->root, ROOT, error));

    coded_layers *layers = self->state; /* which the root's own set-up has made */
    TRY(rounds_begin(series, &job->root, error));
    TRY(coded_layers_encode(layers, series, error));
    TRY(batches_run(self, layers, plan, error));
    operator_tally tally = coded_layers_count(layers);
    job->decoded_blocks += tally.decoded_blocks;
    job->recomputed_blocks += tally.recomputed_blocks;
    return lead_report(job,
                       json_pack("{sI sI sI}", "coded_layers", (json_int_t)layers->count,
                                 "tolerate", (json_int_t)tolerance, "rounds",
                                 (json_int_t)series->count),
                       error);
}

static covey_status lead(prediction *self, covey_error *error)
{
    size_t tolerance;
    TRY(options_tolerance(self->job->options, self->context->size, &tolerance, error));
    if (!coded_has_work(self->model))
        return run_as_data(self, error);
    rounds series = {0};
    covey_status status = run_coded(self, tolerance, &series, error);
    rounds_release(&series);
    return status;
}

const prediction_mode coded_mode = {
    .stage = {"coded", load_model, run_task, release},
    .bytes_needed = bytes_needed,
    .lead = lead,
};
