/* Each rank has the whole model and takes blocks of rows. Late blocks get backup copies. */
#include "src/predict/footprint.h"
#include "src/predict/modes.h"
#include "src/runtime/pool.h"
#include "src/runtime/queue_policy.h"

enum { BLOCKS_PER_THREAD = 32, FEWEST_BLOCKS_PER_THREAD = 2, BLOCKS_AHEAD_PER_THREAD = 16 };
enum { BLOCK_CHUNK_LIMIT = 16 };

/* In seconds. Formatting a number takes about the latter. */
static const double SHORTEST_BLOCK = 0.015, NUMBER_SECONDS = 3e-7;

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

typedef struct {
    prediction *job;
    const block_variant *variant;
} block_lead;

static void order_block(void *user, size_t block, buffer *order)
{
    prediction_order_block(((const block_lead *)user)->job, block, order);
}

static covey_status accept_block(void *user, size_t block, buffer *result, const span *timing,
                                 covey_error *error)
{
    (void)timing;
    const block_lead *self = user;
    if (self->variant->strip)
        self->variant->strip(self->variant->user, result);
    return prediction_deliver(self->job, block, result, error);
}

/* The blocks of a cheap model grow until they are worth the root's while. */
static size_t chunks_wanted(const prediction *self, size_t threads)
{
    size_t chunks = BUFFER_COUNT(&self->parked.entries, spill_entry);
    double row_seconds = NUMBER_SECONDS * (double)self->encoder.width;
    for (size_t i = 0; i < self->model->member_count; i++) {
        member_cost cost = member_cost_of(self->model, i);
        row_seconds += member_row_seconds(&cost);
    }
    double worthwhile = SHORTEST_BLOCK / (row_seconds * (double)self->parked.rows) * (double)chunks;
    size_t fewest = self->explains ? 1
                                   : size_min((size_t)worthwhile,
                                              chunks / (threads * FEWEST_BLOCKS_PER_THREAD));
    return size_clamp(size_max(chunks / (threads * BLOCKS_PER_THREAD), fewest), 1,
                      BLOCK_CHUNK_LIMIT);
}

covey_status data_mode_lead(prediction *self, const block_variant *variant, covey_error *error)
{
    coordinator *root = &self->job->root;
    size_t ranks = prediction_ranks(self), each = prediction_threads(self), threads = ranks * each;
    block_pace pace = footprint_pace(
        footprint_flow(self->model, each, 0), prediction_spare_bytes(self, variant->held_bytes),
        (block_pace){chunks_wanted(self, threads), threads * BLOCKS_AHEAD_PER_THREAD});
    TRY(prediction_cut_blocks(self, pace.chunks_each, error));
    size_t blocks = self->blocks.count;
    pool_plan plan = {.phase = PHASE_PREDICT,
                      .task_count = blocks,
                      .queued_ahead = blocks > 4 * threads,
                      .order = order_block,
                      .accept = accept_block,
                      .user = &(block_lead){self, variant}};
    queue_rules rules = {.task_count = blocks, .window = pace.window};
    TRY(queue_policy_create(rules, ranks, &self->memory, &plan.policy, error));
    TRY(coordinator_set_up(root, variant->stage, variant->setup, error));
    return pool_run(root, &plan, error);
}

static covey_status lead(prediction *self, covey_error *error)
{
    size_t held = bytes_needed(self->model, prediction_ranks(self), prediction_threads(self));
    return data_mode_lead(self, &(block_variant){&data_mode.stage, .held_bytes = held}, error);
}

const prediction_mode data_mode = {
    .stage = {"data", load_model, predict_block, NULL},
    .bytes_needed = bytes_needed,
    .lead = lead,
};
