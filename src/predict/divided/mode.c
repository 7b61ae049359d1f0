/* The folds of the members are divided among the ranks, and blocks of rows are pipelined through
 * them. The root only tells each step which ranks hold the results that it needs. */
#include "src/base/json.h"
#include "src/predict/divided/part_policy.h"
#include "src/predict/divided/part_results.h"
#include "src/predict/footprint.h"
#include "src/predict/modes.h"
#include "src/runtime/pool.h"

/* A rank that swaps parts loads each once for a window, so it gets a wider one. */
enum { WINDOW_PER_THREAD = 16, SWAPPING_WINDOW_PER_THREAD = 128 };

/* With more parts, blocks grow, so that the root has no more tasks to hand out. */
enum { TASKS_PER_THREAD = 8, FEWEST_TASKS = 512, BLOCK_CHUNK_LIMIT = 8 };

/* The root's side. The state of the stage is each rank's part_runner. */
typedef struct {
    prediction *work;
    model_division division;
    size_t capacity, window, takeovers;
    uint32_t first_family;
    int *holders; /* of each part's result; those of block b are in row b % window */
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

static covey_status run_step(void *state, const task_call *call, covey_error *error)
{
    return part_step_run(((const prediction *)state)->state, call, error);
}

static void release(void *state)
{
    prediction *self = state;
    if (self->state)
        part_runner_release(self->state);
}

static int *holders_of(const divided_model *state, size_t block)
{
    return state->holders + block % state->window * state->division.part_count;
}

static void order_step(void *user, size_t task, buffer *order)
{
    const divided_model *state = user;
    const model_division *division = &state->division;
    part_task step = part_task_of(division, task);
    bool is_last = step.part == division->part_count;
    if (is_last)
        prediction_order_block(state->work, step.block, order);
    else
        prediction_order_rows(state->work, step.block, (spill_extent){0}, order);
    buffer_put_u64(order, state->work->blocks.written);
    for (size_t i = 0; i < (is_last ? step.part : division->parts[step.part].earlier_parts); i++) {
        int rank = holders_of(state, step.block)[i];
        rank = state->work->job->root.workers[rank].silent ? NO_HOLDER : rank;
        buffer_put(order, &rank, 1, sizeof rank);
    }
}

static task_label label_step(void *user, size_t task)
{
    const divided_model *state = user;
    return (task_label){.family = state->first_family +
                                  (uint32_t)part_task_of(&state->division, task).part};
}

static covey_status accept_step(void *user, size_t task, buffer *result, const span *timing,
                                covey_error *error)
{
    divided_model *state = user;
    part_task step = part_task_of(&state->division, task);
    if (step.part == state->division.part_count)
        return prediction_deliver(state->work, step.block, result, error);
    holders_of(state, step.block)[step.part] = (int)timing->rank;
    return COVEY_OK;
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
    state->window = pace.window;
    state->holders = ARENA_ARRAY(&self->memory, int, pace.window * state->division.part_count);
    return state->holders ? prediction_cut_blocks(self, pace.chunks_each, error) : NO_MEMORY(error);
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
    size_t steps = state->division.part_count + 1;
    size_t tasks = size_max(ranks * threads * TASKS_PER_THREAD, FEWEST_TASKS);
    block_pace wanted = {size_clamp(chunks * steps / tasks, 1, size_max(steps, BLOCK_CHUNK_LIMIT)),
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
    return run_steps(&(divided_model){.work = self}, error);
}

const prediction_mode model_mode = {
    .stage = {"model", take_division, run_step, release},
    .bytes_needed = bytes_needed,
    .lead = lead,
};
