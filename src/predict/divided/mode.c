/* The folds of the members are divided among the ranks, and blocks of rows are pipelined through
 * them. The root adds up the parts' sums, which is exact, and puts together what a level is fed in
 * the order of the folds. So the output has the bits that one rank would give. */
#include "src/base/json.h"
#include "src/predict/divided/part_policy.h"
#include "src/predict/divided/part_runner.h"
#include "src/predict/footprint.h"
#include "src/predict/modes.h"
#include "src/runtime/pool.h"

#include <string.h>

/* A rank that swaps parts loads each once for a window, so it gets a wider one. */
enum {
    BLOCKS_PER_THREAD = 32,
    BLOCK_CHUNK_LIMIT = 8,
    WINDOW_PER_THREAD = 16,
    SWAPPING_WINDOW_PER_THREAD = 128
};

/* A block on its way. */
typedef struct {
    size_t parts_done;
    buffer sums, fed;
    buffer *results; /* of each part, until its level is done */
} open_block;

/* The root's side. The state of the stage is each rank's part_runner. */
typedef struct {
    prediction *work;
    model_division division;
    size_t capacity, window, takeovers;
    uint32_t first_family;
    open_block *open; /* block b is at b % window */
} divided_model;

static row_flow flow_of(const covey_model *model, size_t ranks, size_t threads)
{
    size_t folds = 0, feeding = 0;
    for (size_t i = 0; i < model->member_count; i++) {
        folds += model->members[i].fold_count;
        feeding += inference_feeds_on(model, i) ? model->members[i].fold_count : 0;
    }
    size_t messages = size_min(ranks, folds) + 1, fed = 0;
    for (size_t level = 0; level < model->level_count; level++)
        fed = size_max(fed, inference_fed_width(model, level));
    size_t outputs = messages * sizeof(int64_t) + feeding * sizeof(float);
    return footprint_flow(model, threads,
                          outputs * inference_sum_width(model) + messages * fed * sizeof(double));
}

static size_t bytes_beside_parts(const covey_model *model, size_t ranks, size_t threads)
{
    return footprint_fixed(model, threads) + flow_of(model, ranks, threads).least_bytes;
}

/* One fold at a time is enough. The outline doesn't say how unequal a member's folds are. */
static size_t bytes_needed(const covey_model *model, size_t ranks, size_t threads)
{
    static const double FOLD_SPREAD = 1.2;
    double largest = 0;
    for (size_t i = 0; i < model->member_count; i++) {
        double share = fmin(FOLD_SPREAD / (double)model->members[i].fold_count, 1);
        largest = fmax(largest, share * member_cost_of(model, i).loaded_bytes);
    }
    return bytes_beside_parts(model, ranks, threads) + (size_t)largest;
}

static covey_status take_division(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    prediction *self = state;
    part_runner *runner = self->state = ARENA_ARRAY(&self->memory, part_runner, 1);
    if (!runner)
        return NO_MEMORY(error);
    size_t capacity = cursor_u64(&setup);
    cursor pieces = cursor_sized(&setup), parts = cursor_sized(&setup);
    runner->job = self;
    runner->division = (model_division){
        arena_copy(&self->memory, pieces.next, pieces.left, 1), pieces.left / sizeof(model_piece),
        arena_copy(&self->memory, parts.next, parts.left, 1), parts.left / sizeof(model_part)};
    return self->memory.failed ? NO_MEMORY(error) : part_runner_start(runner, capacity, error);
}

static covey_status send_division(const divided_model *state, covey_error *error)
{
    const model_division *division = &state->division;
    buffer setup = {0};
    buffer_put_u64(&setup, state->capacity);
    buffer_put_sized(&setup, division->pieces, division->piece_count * sizeof(model_piece));
    buffer_put_sized(&setup, division->parts, division->part_count * sizeof(model_part));
    return coordinator_set_up(&state->work->job->root, &model_mode.stage, &setup, error);
}

static covey_status finish_block(const prediction *self, const task_call *call, covey_error *error)
{
    cursor order = call->order;
    size_t rows = prediction_ordered_block(&order).rows;
    arena memory = {0};
    double *predictions = ARENA_ARRAY(&memory, double, rows *inference_width(self->model));
    if (!predictions)
        return NO_MEMORY(error);
    inference_finish(self->model, (const void *)order.next, rows, predictions);
    prediction_encode(&self->encoder, predictions, rows, call->result);
    arena_release(&memory);
    return COVEY_OK;
}

static covey_status run_step(void *state, const task_call *call, covey_error *error)
{
    const prediction *self = state;
    part_runner *runner = self->state;
    size_t part = part_task_of(&runner->division, call->task).part;
    return part == runner->division.part_count ? finish_block(self, call, error)
                                               : part_runner_run(runner, part, call, error);
}

static void release(void *state)
{
    prediction *self = state;
    if (self->state)
        part_runner_release(self->state);
}

static void order_step(void *user, size_t task, buffer *order)
{
    const divided_model *state = user;
    part_task step = part_task_of(&state->division, task);
    const open_block *block = &state->open[step.block % state->window];
    const buffer *input = step.part == state->division.part_count ? &block->sums : &block->fed;
    prediction_order_block(state->work, step.block, order);
    if (input->size > 0)
        buffer_put(order, input->data, input->size, 1);
}

static task_label label_step(void *user, size_t task)
{
    const divided_model *state = user;
    return (task_label){.family = state->first_family +
                                  (uint32_t)part_task_of(&state->division, task).part};
}

static void *fill_with_zeros(buffer *bytes, size_t count, size_t size)
{
    bytes->size = 0;
    void *items = buffer_extend(bytes, count, size);
    return items ? memset(items, 0, bytes->size) : NULL;
}

static covey_status feed_next_level(const divided_model *state, open_block *block, size_t level,
                                    size_t rows, covey_error *error)
{
    const covey_model *model = state->work->model;
    const model_division *division = &state->division;
    size_t count = rows * inference_sum_width(model);
    arena memory = {0};
    size_t *taken = ARENA_ARRAY(&memory, size_t, division->part_count);
    double *fed =
        fill_with_zeros(&block->fed, rows * inference_fed_width(model, level + 1), sizeof *fed);
    for (size_t i = 0; taken && fed && i < division->piece_count; i++) {
        const model_piece *piece = &division->pieces[i];
        if (division->parts[piece->part].level != level)
            continue;
        const float *outputs =
            (void *)(BUFFER_ITEMS(&block->results[piece->part], int64_t) + count);
        inference_feed_fold(model, piece->member, outputs + count * taken[piece->part]++, rows,
                            fed);
    }
    for (size_t part = 0; part < block->parts_done; part++)
        buffer_release(&block->results[part]);
    covey_status status = taken && fed ? COVEY_OK : NO_MEMORY(error);
    arena_release(&memory);
    return status;
}

static covey_status accept_part(const divided_model *state, open_block *block, part_task step,
                                buffer *result, covey_error *error)
{
    const prediction *self = state->work;
    const model_division *division = &state->division;
    size_t rows = prediction_block(self, step.block).rows;
    size_t count = rows * inference_sum_width(self->model);
    if (block->parts_done++ == 0 && !fill_with_zeros(&block->sums, count, sizeof(int64_t)))
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        BUFFER_ITEMS(&block->sums, int64_t)[i] += BUFFER_ITEMS(result, int64_t)[i];

    size_t level = division->parts[step.part].level;
    if (level == division->parts[division->part_count - 1].level)
        return COVEY_OK;
    block->results[step.part] = buffer_take(result);
    bool ends_level = division->parts[block->parts_done].level != level;
    return ends_level ? feed_next_level(state, block, level, rows, error) : COVEY_OK;
}

static void close_block(open_block *block, size_t part_count)
{
    block->parts_done = 0;
    buffer_release(&block->sums);
    buffer_release(&block->fed);
    for (size_t part = 0; part < part_count; part++)
        buffer_release(&block->results[part]);
}

static covey_status accept_step(void *user, size_t task, buffer *result, const span *timing,
                                covey_error *error)
{
    (void)timing;
    divided_model *state = user;
    part_task step = part_task_of(&state->division, task);
    open_block *block = &state->open[step.block % state->window];
    if (step.part < state->division.part_count)
        return accept_part(state, block, step, result, error);
    close_block(block, state->division.part_count);
    return prediction_deliver(state->work, step.block, result, error);
}

static covey_status divide(divided_model *state, size_t capacity, covey_error *error)
{
    prediction *self = state->work;
    file source = {0};
    model_piece *pieces;
    size_t count;
    TRY(file_open(&source, self->model_path, error));
    covey_status status =
        division_list_pieces(self->model, &source, &self->memory, &pieces, &count, error);
    if (!stamps_agree(self->model->stamp, stamp_of_descriptor(source.descriptor)))
        status = FILE_CHANGED(source.path, error);
    file_release(&source);
    TRY(status);
    return division_make(self->model, pieces, count, prediction_ranks(self), capacity,
                         &self->memory, &state->division, error);
}

static covey_status open_window(divided_model *state, block_pace pace, covey_error *error)
{
    prediction *self = state->work;
    size_t parts = state->division.part_count;
    state->open = ARENA_ARRAY(&self->memory, open_block, pace.window);
    buffer *results = ARENA_ARRAY(&self->memory, buffer, pace.window * parts);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (state->window = 0; state->window < pace.window; state->window++)
        state->open[state->window].results = results + state->window * parts;
    return prediction_cut_blocks(self, pace.chunks_each, error);
}

/* Of the memory that the parts leave, half is for rows on their way, and half for takeovers. */
static covey_status divide_memory(divided_model *state, covey_error *error)
{
    prediction *self = state->work;
    size_t ranks = prediction_ranks(self), threads = prediction_threads(self);
    size_t room = prediction_spare_bytes(self, bytes_beside_parts(self->model, ranks, threads));
    TRY(divide(state, room, error));

    size_t largest_part = 0, largest_share = 0;
    for (size_t part = 0; part < state->division.part_count; part++) {
        const model_part *known = &state->division.parts[part];
        largest_part = size_max(largest_part, known->bytes);
        largest_share = size_max(largest_share, division_bytes_of(&state->division, known->owner));
    }
    bool swaps = largest_share > room;
    size_t held = swaps ? largest_part : largest_share, spare = (room - size_min(held, room)) / 2;
    state->capacity = held + spare;

    size_t chunks = BUFFER_COUNT(&self->parked.entries, spill_entry);
    size_t helpers = divide_up(ranks, size_max(state->division.part_count, 1)) * threads;
    block_pace wanted = {size_clamp(chunks / (helpers * BLOCKS_PER_THREAD), 1, BLOCK_CHUNK_LIMIT),
                         helpers * (swaps ? SWAPPING_WINDOW_PER_THREAD : WINDOW_PER_THREAD)};
    return open_window(state, footprint_pace(flow_of(self->model, ranks, threads), spare, wanted),
                       error);
}

static covey_status report(const divided_model *state, covey_error *error)
{
    prediction *self = state->work;
    json_t *parts = json_array();
    for (size_t i = 0; i < state->division.part_count; i++) {
        const model_part *part = &state->division.parts[i];
        json_push(&parts, json_pack("{si sI sI}", "rank", part->owner, "level",
                                    (json_int_t)part->level, "bytes", (json_int_t)part->bytes));
    }
    return lead_report(
        self->job, json_pack("{so sI}", "parts", parts, "takeovers", (json_int_t)state->takeovers),
        error);
}

static covey_status run_steps(divided_model *state, covey_error *error)
{
    prediction *self = state->work;
    TRY(divide_memory(state, error));
    state->first_family =
        coordinator_new_families(&self->job->root, state->division.part_count + 1);
    pool_plan plan = {.phase = PHASE_PREDICT,
                      .task_count = self->blocks.count * (state->division.part_count + 1),
                      .queued_ahead = 1,
                      .order = order_step,
                      .label = label_step,
                      .accept = accept_step,
                      .user = state};
    part_rules rules = {.division = &state->division,
                        .block_count = self->blocks.count,
                        .window = state->window,
                        .capacity = state->capacity,
                        .takeovers = &state->takeovers};
    TRY(part_policy_create(rules, prediction_ranks(self), &self->memory, &plan.policy, error));
    TRY(send_division(state, error));
    TRY(pool_run(&self->job->root, &plan, error));
    return report(state, error);
}

static covey_status lead(prediction *self, covey_error *error)
{
    divided_model state = {.work = self};
    covey_status status = run_steps(&state, error);
    for (size_t i = 0; i < state.window; i++)
        close_block(&state.open[i], state.division.part_count);
    return status;
}

const prediction_mode model_mode = {
    .stage = {"model", take_division, run_step, release},
    .bytes_needed = bytes_needed,
    .lead = lead,
};
