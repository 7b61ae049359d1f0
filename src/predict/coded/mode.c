/* As "data", but a rank holds only its share of the wide layers of MLPs. */
#include "ensembles/inference.h"
#include "predictor/inference/workload.h"
#include "src/predict/coded/coded.h"
#include "src/predict/footprint.h"
#include "src/predict/modes.h"

/* It ends the result of each task, and has what the rank counted since the last one. */
typedef struct {
    size_t gatherings, decoded_pieces, reread_panels;
} gather_tally;

static size_t bytes_with(const covey_model *model, size_t ranks, size_t threads, layer_plan plan)
{
    return data_mode.bytes_needed(model, ranks, threads) - footprint_of_members(model) +
           coded_bytes(model, threads, plan);
}

static layer_plan leanest_plan(size_t ranks, size_t tolerance)
{
    return (layer_plan){tolerance, ranks, CHUNK_ROW_MULTIPLE};
}

/* At the default tolerance; make_plan() knows the one in force. */
static size_t bytes_needed(const covey_model *model, size_t ranks, size_t threads)
{
    return bytes_with(model, ranks, threads, leanest_plan(ranks, ranks > 1));
}

static covey_status load_model(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    prediction *self = state;
    layer_plan plan;
    cursor_copy(&setup, &plan, sizeof plan);
    self->state = ARENA_ARRAY(&self->memory, coded_layers, 1);
    return self->state ? coded_layers_load(self->state, self->context, plan, self->model,
                                           self->model_path, error)
                       : NO_MEMORY(error);
}

static covey_status predict_block(void *state, const task_call *call, covey_error *error)
{
    const prediction *self = state;
    coded_layers *layers = self->state;
    TRY(data_mode.stage.run(state, call, error));
    gather_tally tally = {atomic_exchange(&layers->gatherings, 0),
                          atomic_exchange(&layers->panels.decoded_pieces, 0),
                          atomic_exchange(&layers->panels.reread_parts, 0)};
    buffer_put(call->result, &tally, 1, sizeof tally);
    return coded_layers_confirm(layers, self->model, error);
}

static void release(void *state)
{
    prediction *self = state;
    if (self->state)
        coded_layers_release(self->state);
}

static void take_tally(void *user, buffer *result)
{
    gather_tally *total = user, added;
    message_strip(result, &added, sizeof added);
    total->gatherings += added.gatherings;
    total->decoded_pieces += added.decoded_pieces;
    total->reread_panels += added.reread_panels;
}

/* Half of the memory to spare goes to more rows for each gathering, and then to smaller groups. */
static covey_status make_plan(const prediction *self, size_t tolerance, layer_plan *plan,
                              covey_error *error)
{
    size_t ranks = prediction_ranks(self), threads = prediction_threads(self);
    *plan = leanest_plan(ranks, tolerance);
    size_t least = bytes_with(self->model, ranks, threads, *plan);
    if (self->limit.given && self->limit.bytes < least)
        return BAD_INPUT(error,
                         "coded layers that tolerate %zu of %zu ranks need %s on a rank, and "
                         "--memory allows %s. Raise that, or lower --tolerate.",
                         tolerance, ranks, memory_text((double)least).text,
                         memory_text((double)self->limit.bytes).text);
    size_t allowed = least + prediction_spare_bytes(self, least) / 2;
    size_t chunk_rows = chunk_rows_for(inference_feature_count(self->model));
    for (layer_plan next = *plan; bytes_with(self->model, ranks, threads, next) <= allowed;) {
        *plan = next;
        if (next.block_rows < chunk_rows)
            next.block_rows = size_min(2 * next.block_rows, chunk_rows);
        else if (next.group_ranks / 2 >= SPREAD_PLAIN_LIMIT + tolerance)
            next.group_ranks /= 2;
        else
            break;
    }
    return COVEY_OK;
}

static covey_status run_as_data(prediction *self, covey_error *error)
{
    listener_note(self->job->audience,
                  "the model has no MLP layer of %d units or more, or its file was repacked, so "
                  "nothing is coded: running as --mode data does",
                  WIDE_LAYER_UNITS);
    TRY(lead_report(self->job, json_pack("{si}", "coded_layers", 0), error));
    return data_mode.lead(self, error);
}

static covey_status lead(prediction *self, covey_error *error)
{
    job_lead *job = self->job;
    size_t tolerance;
    layer_plan plan;
    TRY(options_tolerance(job->options, self->context->size, &tolerance, error));
    if (!coded_has_work(self->model))
        return run_as_data(self, error);
    TRY(make_plan(self, tolerance, &plan, error));

    gather_tally tally = {0};
    buffer setup = {0};
    buffer_put(&setup, &plan, 1, sizeof plan);
    block_variant blocks = {
        &coded_mode.stage, &setup,
        bytes_with(self->model, prediction_ranks(self), prediction_threads(self), plan), take_tally,
        &tally};
    covey_status status = data_mode_lead(self, &blocks, error);
    buffer_release(&setup);
    TRY(status);
    job->decoded_blocks += tally.decoded_pieces;
    job->recomputed_blocks += tally.reread_panels;
    return lead_report(job,
                       json_pack("{sI sI sI}", "coded_layers",
                                 (json_int_t)coded_layer_count(self->model), "tolerate",
                                 (json_int_t)tolerance, "rounds", (json_int_t)tally.gatherings),
                       error);
}

const prediction_mode coded_mode = {
    .stage = {"coded", load_model, predict_block, release},
    .bytes_needed = bytes_needed,
    .lead = lead,
};
