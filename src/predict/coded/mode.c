/* The wide layers of MLPs run as resident coded products, and the other members as in "data". */
#include "src/predict/coded/batch.h"
#include "src/predict/coded/coded.h"
#include "src/predict/coded/others.h"
#include "src/predict/modes.h"

enum { BATCH_BLOCKS_PER_THREAD = 16 };

typedef struct {
    coded_layers layers;
    rounds series; /* the root's */
} coded_state;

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

static covey_status load_model(prediction *self, cursor details, buffer *reply, covey_error *error)
{
    (void)reply;
    coded_state *state = self->state;
    TRY(model_read_members(self->model, self->model_path, NULL, error));
    return coded_layers_create(&state->layers, self->context, self->model, cursor_u64(&details),
                               error);
}

static covey_status run_task(prediction *self, const task_call *call, covey_error *error)
{
    coded_state *state = self->state;
    return call->task >= FIRST_LAYER_TASK ? coded_layers_run(&state->layers, call, error)
                                          : others_run(self, &state->layers, call, error);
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

/* Returns when the root itself has the model. */
static covey_status set_up_ranks(prediction *self, size_t tolerance, covey_error *error)
{
    buffer details = {0};
    buffer_put_u64(&details, tolerance);
    prediction_set_up(self, &details);
    buffer_release(&details);
    while (!self->job->root.workers[ROOT].ready) {
        worker_event event;
        TRY(coordinator_poll(&self->job->root, POOL_REVIEW_SECONDS, &event, error));
        buffer_release(&event.body);
    }
    return COVEY_OK;
}

static covey_status run_as_data(prediction *self, covey_error *error)
{
    listener_note(self->job->audience,
                  "the model has no MLP layer of %d units or more, so nothing is coded: running as "
                  "--mode data does",
                  WIDE_LAYER_UNITS);
    TRY(lead_report(self->job, json_pack("{si}", "coded_layers", 0), error));
    TRY(prediction_enter(self, &data_mode, error));
    return data_mode.lead(self, error);
}

static covey_status lead(prediction *self, covey_error *error)
{
    job_lead *job = self->job;
    size_t tolerance;
    TRY(options_tolerance(job->options, job->root.context->size, &tolerance, error));
    if (!coded_has_work(self->model))
        return run_as_data(self, error);

    coded_state *state = self->state;
    batch_plan plan;
    TRY(plan_memory(self, tolerance, &plan, error));
    TRY(set_up_ranks(self, tolerance, error));
    TRY(rounds_begin(&state->series, &job->root, error));
    TRY(coded_layers_encode(&state->layers, &state->series, error));
    TRY(batches_run(self, &state->layers, plan, error));
    operator_tally tally = coded_layers_count(&state->layers);
    job->decoded_blocks += tally.decoded_blocks;
    job->recomputed_blocks += tally.recomputed_blocks;
    return lead_report(job,
                       json_pack("{sI sI sI}", "coded_layers", (json_int_t)state->layers.count,
                                 "tolerate", (json_int_t)tolerance, "rounds",
                                 (json_int_t)state->series.count),
                       error);
}

static void release(prediction *self)
{
    coded_state *state = self->state;
    coded_layers_release(&state->layers);
    rounds_release(&state->series);
}

const prediction_mode coded_mode = {
    .name = "coded",
    .state_size = sizeof(coded_state),
    .bytes_needed = bytes_needed,
    .lead = lead,
    .set_up = load_model,
    .run = run_task,
    .release = release,
};
