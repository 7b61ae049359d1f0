/* Each rank has the whole model and takes blocks of rows. Late blocks get backup copies. */
#include "src/predict/footprint.h"
#include "src/predict/modes.h"
#include "src/runtime/pool.h"
#include "src/runtime/queue_policy.h"

enum { BLOCKS_PER_THREAD = 32, BLOCK_CHUNK_LIMIT = 16, BLOCKS_AHEAD_PER_THREAD = 16 };

static size_t bytes_needed(const covey_model *model, size_t ranks, size_t threads)
{
    (void)ranks;
    return footprint_fixed(model, threads) + footprint_flow(model, threads, 0).least_bytes +
           footprint_of_members(model);
}

static covey_status load_model(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)setup;
    (void)reply;
    prediction *self = state;
    TRY(model_read_members(self->model, self->model_path, NULL, error));
    return self->explains
               ? explainer_make(self->model, &self->asked, &self->memory, &self->explaining, error)
               : COVEY_OK;
}

static covey_status predict_chunk(const prediction *self, const spill_entry *entry,
                                  task_control *control, double *predictions, covey_error *error)
{
    arena memory = {0};
    chunk rows;
    covey_status status = prediction_read_chunk(self, entry, &memory, &rows, error);
    if (status == COVEY_OK)
        status = self->explains
                     ? explain_rows(&self->explaining, &rows, control, predictions, error)
                     : inference_predict(self->model, &rows, control, predictions, error);
    if (status == COVEY_OK)
        control_count_work(control, entry->rows);
    arena_release(&memory);
    return status;
}

static covey_status predict_block(void *state, const task_call *call, covey_error *error)
{
    const prediction *self = state;
    cursor order = call->order;
    block_chunks block = prediction_ordered_block(&order);
    size_t width = self->encoder.width;
    arena memory = {0};
    double *predictions = ARENA_ARRAY(&memory, double, block.rows *width);
    covey_status status = predictions ? COVEY_OK : NO_MEMORY(error);
    for (size_t i = 0, row = 0; status == COVEY_OK && i < block.count;
         row += block.entries[i++].rows)
        status =
            predict_chunk(self, &block.entries[i], call->control, predictions + row * width, error);
    if (status == COVEY_OK)
        status = prediction_hand_over(self, block, predictions, call->result, error);
    arena_release(&memory);
    return status;
}

static void order_block(void *user, size_t block, buffer *order)
{
    prediction_order_block(user, block, order);
}

static covey_status accept_block(void *user, size_t block, buffer *result, const span *timing,
                                 covey_error *error)
{
    (void)timing;
    return prediction_deliver(user, block, result, error);
}

static covey_status lead(prediction *self, covey_error *error)
{
    coordinator *root = &self->job->root;
    size_t ranks = prediction_ranks(self), each = prediction_threads(self), threads = ranks * each;
    size_t chunks = BUFFER_COUNT(&self->parked.entries, spill_entry);
    block_pace pace = footprint_pace(
        footprint_flow(self->model, each, 0),
        prediction_spare_bytes(self, bytes_needed(self->model, ranks, each)),
        (block_pace){size_clamp(chunks / (threads * BLOCKS_PER_THREAD), 1, BLOCK_CHUNK_LIMIT),
                     threads * BLOCKS_AHEAD_PER_THREAD});
    TRY(prediction_cut_blocks(self, pace.chunks_each, error));
    size_t blocks = self->blocks.count;
    pool_plan plan = {.phase = PHASE_PREDICT,
                      .task_count = blocks,
                      .queued_ahead = blocks > 4 * threads,
                      .order = order_block,
                      .accept = accept_block,
                      .user = self};
    queue_rules rules = {.task_count = blocks, .window = pace.window};
    TRY(queue_policy_create(rules, ranks, &self->memory, &plan.policy, error));
    TRY(coordinator_set_up(root, &data_mode.stage, NULL, error));
    return pool_run(root, &plan, error);
}

const prediction_mode data_mode = {
    .stage = {"data", load_model, predict_block, NULL},
    .bytes_needed = bytes_needed,
    .lead = lead,
};
