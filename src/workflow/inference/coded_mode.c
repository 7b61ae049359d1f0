/* The wide layers of MLPs run as resident coded products, and the other members as in "data".
 *
 * Blocks go through in batches. First the ranks take the blocks of a batch for the other members.
 * Then the root leads each block through the coded members, with a round for each wide layer. */
#include "src/runtime/pool.h"
#include "src/runtime/queue_policy.h"
#include "src/workflow/inference/coded.h"
#include "src/workflow/inference/coded_others.h"
#include "src/workflow/inference/modes.h"

enum { BATCH_BLOCKS_PER_THREAD = 16 };

typedef struct {
    coded_layers layers;

    /* The root's. */
    prediction *job;
    rounds series;
    size_t round_rows, batch_limit;
    size_t first_block, batch_blocks; /* of the batch under way */
    buffer *partials;                 /* for each block of it */
} coded_state;

static size_t bytes_with(const covey_model *model, size_t ranks, size_t threads, size_t tolerance)
{
    coded_bytes coded = coded_bytes_of(model, ranks, tolerance);
    return data_mode.bytes_needed(model, ranks, threads) + coded.shares +
           CODED_FEWEST_ROWS * coded.per_row;
}

/* The least is with no parity; plan_memory() knows the tolerance. */
static size_t bytes_needed(const covey_model *model, size_t ranks, size_t threads)
{
    return bytes_with(model, ranks, threads, 0);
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

static void order_block(void *user, size_t task, buffer *order)
{
    const coded_state *state = user;
    prediction_order_block(state->job, state->first_block + task, order);
}

static covey_status keep_partial(void *user, size_t task, buffer *result, const span *timing,
                                 covey_error *error)
{
    (void)timing;
    (void)error;
    ((coded_state *)user)->partials[task] = buffer_take(result);
    return COVEY_OK;
}

static covey_status run_other_members(coded_state *state, covey_error *error)
{
    crew *team = &state->job->job->team;
    pool_stage stage = {.phase = PHASE_PREDICT,
                        .task_count = state->batch_blocks,
                        .order = order_block,
                        .accept = keep_partial,
                        .user = state};
    queue_rules rules = {.task_count = state->batch_blocks, .alike = true};
    arena memory = {0};
    covey_status status =
        queue_policy_create(rules, (size_t)team->context->size, &memory, &stage.policy, error);
    if (status == COVEY_OK)
        status = pool_run(team, &stage, error);
    arena_release(&memory);
    return status;
}

static covey_status read_block(const prediction *self, block_chunks block, arena *memory,
                               chunk *rows, covey_error *error)
{
    size_t width = block.entries->width;
    double *cells = ARENA_ARRAY(memory, double, size_product(block.rows, width));
    if (!cells)
        return NO_MEMORY(error);
    *rows = (chunk){block.entries->first_row, block.rows, width, cells, NULL};
    for (size_t i = 0; i < block.count; cells += block.entries[i++].rows * width)
        TRY(spill_read(&self->scratch, &block.entries[i], cells, error));
    return COVEY_OK;
}

static covey_status finish_block(coded_state *state, size_t number, buffer *bytes, arena *memory,
                                 covey_error *error)
{
    prediction *self = state->job;
    const covey_model *model = self->model;
    block_chunks block = prediction_block(self, number);
    float *outputs = ARENA_ARRAY(memory, float, inference_sum_width(model) * block.rows);
    double *predictions = ARENA_ARRAY(memory, double, inference_width(model) * block.rows);
    if (memory->failed)
        return NO_MEMORY(error);
    if (bytes->size == 0)
        TRY(partial_begin(self->model, block.rows, bytes, error));
    partial_block partial = partial_over(self->model, bytes, block.rows);

    chunk rows;
    frame seen;
    TRY(read_block(self, block, memory, &rows, error));
    TRY(inference_frame(model, coded_level(model), &rows, partial.fed, memory, &seen, error));
    TRY(coded_layers_accumulate(&state->layers, &seen, state->round_rows, outputs, partial.sums,
                                error));
    inference_finish(model, partial.sums, block.rows, predictions);
    buffer_release(bytes);
    prediction_encode(&self->encoder, predictions, block.rows, bytes);
    return prediction_deliver(self, number, bytes, error);
}

static covey_status run_batch(coded_state *state, covey_error *error)
{
    if (others_exist(&state->layers))
        TRY(run_other_members(state, error));
    for (size_t i = 0; i < state->batch_blocks; i++) {
        arena memory = {0};
        covey_status status =
            finish_block(state, state->first_block + i, &state->partials[i], &memory, error);
        arena_release(&memory);
        TRY(status);
    }
    return COVEY_OK;
}

/* Half of the memory to spare goes to larger rounds, and a quarter to larger batches. */
static covey_status plan_memory(coded_state *state, size_t tolerance, covey_error *error)
{
    prediction *self = state->job;
    const covey_context *context = self->job->team.context;
    size_t ranks = (size_t)context->size, threads = prediction_threads(self);
    memory_limit limit = context_memory_limit(context, self->job->options->memory_limit);
    size_t least = PROCESS_BYTES + bytes_with(self->model, ranks, threads, tolerance);
    if (limit.given && limit.bytes < least)
        return BAD_INPUT(error,
                         "coded layers that tolerate %zu of %zu ranks need %s on a rank, and "
                         "--memory allows %s. Raise it, or pass --mode model.",
                         tolerance, ranks, memory_text((double)least).text,
                         memory_text((double)limit.bytes).text);
    size_t spare = limit.bytes - size_min(least, limit.bytes);
    size_t per_row = coded_bytes_of(self->model, ranks, tolerance).per_row;
    state->round_rows = size_min(CODED_FEWEST_ROWS + spare / 2 / per_row, CODED_ROUND_ROWS);

    size_t chunk_rows = BUFFER_ITEMS(&self->parked.entries, spill_entry)->rows;
    TRY(prediction_cut_blocks(self, size_max(state->round_rows / chunk_rows, 1), error));
    size_t block_bytes = prediction_block(self, 0).rows * partial_row_bytes(self->model);
    size_t wanted = size_min(ranks * threads * BATCH_BLOCKS_PER_THREAD, FIRST_LAYER_TASK);
    size_t limit_blocks = size_clamp(spare / 4 / block_bytes, 1, wanted);
    state->partials = ARENA_ARRAY(&self->memory, buffer, limit_blocks);
    state->batch_limit = state->partials ? limit_blocks : 0;
    return state->partials ? COVEY_OK : NO_MEMORY(error);
}

/* Returns when the root itself has the model. */
static covey_status brief_ranks(prediction *self, size_t tolerance, covey_error *error)
{
    buffer details = {0};
    buffer_put_u64(&details, tolerance);
    prediction_brief(self, &details);
    buffer_release(&details);
    while (!self->job->team.members[ROOT].ready) {
        crew_event event;
        TRY(crew_poll(&self->job->team, POOL_REVIEW_SECONDS, &event, error));
        buffer_release(&event.body);
    }
    return COVEY_OK;
}

static covey_status run_as_data(prediction *self, covey_error *error)
{
    listener_note(self->job->audience,
                  "no MLP in the model's last level has a layer of %d units or more, so nothing is "
                  "coded: running as --mode data does",
                  WIDE_LAYER_UNITS);
    TRY(lead_report(self->job, json_pack("{si}", "coded_layers", 0), error));
    TRY(prediction_enter(self, &data_mode, error));
    return data_mode.lead(self, error);
}

static covey_status lead(prediction *self, covey_error *error)
{
    job_lead *job = self->job;
    size_t tolerance;
    TRY(options_tolerance(job->options, job->team.context->size, &tolerance, error));
    if (!coded_has_work(self->model))
        return run_as_data(self, error);

    coded_state *state = self->state;
    state->job = self;
    TRY(plan_memory(state, tolerance, error));
    TRY(brief_ranks(self, tolerance, error));
    TRY(rounds_begin(&state->series, &job->team, error));
    TRY(coded_layers_encode(&state->layers, &state->series, error));
    for (; state->first_block < self->blocks.count; state->first_block += state->batch_blocks) {
        state->batch_blocks = size_min(state->batch_limit, self->blocks.count - state->first_block);
        TRY(run_batch(state, error));
    }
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
    for (size_t i = 0; i < state->batch_limit; i++)
        buffer_release(&state->partials[i]);
    coded_layers_release(&state->layers);
    rounds_release(&state->series);
}

const prediction_mode coded_mode = {
    .name = "coded",
    .state_size = sizeof(coded_state),
    .bytes_needed = bytes_needed,
    .lead = lead,
    .brief = load_model,
    .run = run_task,
    .release = release,
};
