#include "src/predict/coded/batch.h"

#include "src/base/cpu.h"
#include "src/predict/coded/coded.h"
#include "src/predict/coded/feed.h"
#include "src/predict/coded/others.h"
#include "src/runtime/pool.h"
#include "src/runtime/queue_policy.h"

#include <stdlib.h>

typedef struct {
    prediction *job;
    coded_layers *layers;
    size_t round_rows;
    size_t first_block, block_count;
    buffer *partials; /* for each of those */
    block_step step;
    uint32_t first_family; /* of two, one for each step */
    arena memory;          /* for one stage of the pool, or one block */
} batch;

static void order_block(void *user, size_t task, buffer *order)
{
    const batch *self = user;
    prediction_order_block(self->job, self->first_block + task, order);
    others_order(self->step, &self->partials[task], order);
}

static task_label label_block(void *user, size_t task)
{
    (void)task;
    const batch *self = user;
    return (task_label){.family = self->first_family + (self->step == STEP_LAST)};
}

static covey_status keep_partial(void *user, size_t task, buffer *result, const span *timing,
                                 covey_error *error)
{
    (void)timing;
    (void)error;
    buffer *partial = &((batch *)user)->partials[task];
    buffer_release(partial);
    *partial = buffer_take(result);
    return COVEY_OK;
}

static covey_status run_other_members(batch *self, covey_error *error)
{
    coordinator *root = &self->job->job->root;
    pool_plan plan = {.phase = PHASE_PREDICT,
                      .task_count = self->block_count,
                      .order = order_block,
                      .label = label_block,
                      .accept = keep_partial,
                      .user = self};
    queue_rules rules = {.task_count = self->block_count};
    TRY(queue_policy_create(rules, (size_t)root->context->size, &self->memory, &plan.policy,
                            error));
    return pool_run(root, &plan, error);
}

static covey_status read_block(batch *self, block_chunks block, chunk *rows, covey_error *error)
{
    size_t width = inference_cell_count(self->job->model);
    double *cells = ARENA_ARRAY(&self->memory, double, size_product(block.rows, width));
    if (!cells)
        return NO_MEMORY(error);
    *rows = (chunk){block.entries->first_row, block.rows, width, cells, NULL};
    for (size_t i = 0; i < block.count; cells += block.entries[i++].rows * width) {
        chunk read;
        TRY(prediction_read_chunk(self->job, &block.entries[i], &self->memory, &read, error));
        memcpy(cells, read.cells, read.rows * width * sizeof *cells);
    }
    return COVEY_OK;
}

static covey_status run_coded_member(batch *self, size_t member, const frame *seen,
                                     partial_block partial, covey_error *error)
{
    const covey_model *model = self->job->model;
    bool feeds = self->step == STEP_FEEDING;
    float *outputs = ARENA_ARRAY(&self->memory, float, inference_sum_width(model) * seen->rows);
    if (!outputs)
        return NO_MEMORY(error);
    for (size_t fold = 0; fold < model->members[member].fold_count; fold++) {
        TRY(coded_layers_predict(self->layers, member, fold, seen, self->round_rows, outputs,
                                 error));
        inference_add_fold(model, member, outputs, seen->rows, partial.sums);
        if (feeds)
            inference_feed_fold(model, member, outputs, seen->rows, partial.fed);
    }
    return feeds ? feed_settle(model, member, seen, partial.fed, error) : COVEY_OK;
}

static covey_status run_coded_members(batch *self, block_chunks block, partial_block partial,
                                      covey_error *error)
{
    const covey_model *model = self->job->model;
    size_t level = self->step == STEP_FEEDING ? 0 : inference_last_level(model);
    chunk rows;
    frame seen = {0};
    for (size_t m = 0; m < model->member_count; m++) {
        if (!self->layers->is_coded[m] || model->members[m].level != level)
            continue;
        if (seen.rows == 0) {
            TRY(read_block(self, block, &rows, error));
            TRY(inference_frame(model, level, &rows, partial.fed, &self->memory, &seen, error));
        }
        TRY(run_coded_member(self, m, &seen, partial, error));
    }
    return COVEY_OK;
}

static covey_status continue_block(batch *self, size_t index, covey_error *error)
{
    const covey_model *model = self->job->model;
    block_chunks block = prediction_block(self->job, self->first_block + index);
    buffer *bytes = &self->partials[index];
    if (bytes->size == 0)
        TRY(partial_begin(model, block.rows, bytes, error));
    partial_block partial = partial_over(model, bytes, block.rows);
    TRY(run_coded_members(self, block, partial, error));
    if (self->step != STEP_LAST)
        return COVEY_OK;

    double *predictions = ARENA_ARRAY(&self->memory, double, inference_width(model) * block.rows);
    if (!predictions)
        return NO_MEMORY(error);
    inference_finish(model, partial.sums, block.rows, predictions);
    buffer_release(bytes);
    block.slot = prediction_reserve_slot(self->job, block);
    TRY(prediction_hand_over(self->job, block, predictions, bytes, error));
    return prediction_deliver(self->job, self->first_block + index, bytes, error);
}

static covey_status take_step(batch *self, block_step step, covey_error *error)
{
    self->step = step;
    if (others_exist(self->layers, step))
        TRY(run_other_members(self, error));
    for (size_t i = 0; i < self->block_count; i++) {
        TRY(continue_block(self, i, error));
        arena_release(&self->memory);
    }
    return COVEY_OK;
}

static covey_status run_all(batch *self, size_t blocks_each, covey_error *error)
{
    size_t total = self->job->blocks.count;
    for (; self->first_block < total; self->first_block += blocks_each) {
        self->block_count = size_min(blocks_each, total - self->first_block);
        if (inference_last_level(self->job->model) > 0)
            TRY(take_step(self, STEP_FEEDING, error));
        TRY(take_step(self, STEP_LAST, error));
    }
    return COVEY_OK;
}

covey_status batches_run(prediction *job, coded_layers *layers, batch_plan plan, covey_error *error)
{
    batch self = {.job = job,
                  .layers = layers,
                  .round_rows = plan.round_rows,
                  .first_family = coordinator_new_families(&job->job->root, 2),
                  .partials = calloc(plan.blocks, sizeof *self.partials)};
    if (!self.partials)
        return NO_MEMORY(error);
    blas_enter_serial();
    covey_status status = run_all(&self, plan.blocks, error);
    blas_leave_serial();
    for (size_t i = 0; i < plan.blocks; i++)
        buffer_release(&self.partials[i]);
    free(self.partials);
    arena_release(&self.memory);
    return status;
}
