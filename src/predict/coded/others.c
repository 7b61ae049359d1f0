#include "src/predict/coded/others.h"

#include "src/base/sizes.h"
#include "src/predict/coded/coded.h"

#include <string.h>

size_t partial_row_bytes(const covey_model *model)
{
    return inference_sum_width(model) * sizeof(int64_t) +
           inference_fed_width(model, coded_last_level(model)) * sizeof(double);
}

partial_block partial_over(const covey_model *model, const buffer *bytes, size_t rows)
{
    int64_t *sums = BUFFER_ITEMS(bytes, int64_t);
    return (partial_block){sums, (double *)(sums + rows * inference_sum_width(model))};
}

covey_status partial_begin(const covey_model *model, size_t rows, buffer *bytes, covey_error *error)
{
    void *room = buffer_extend(bytes, rows, partial_row_bytes(model));
    if (!room)
        return NO_MEMORY(error);
    memset(room, 0, bytes->size);
    return COVEY_OK;
}

static bool is_other(const coded_layers *layers, size_t member)
{
    return !layers->is_coded[member] && inference_needs(layers->model, member);
}

bool others_exist(const coded_layers *layers, block_step step)
{
    const covey_model *model = layers->model;
    for (size_t m = 0; m < model->member_count; m++)
        if (is_other(layers, m) && inference_feeds_on(model, m) == (step == STEP_FEEDING))
            return true;
    return false;
}

void others_order(block_step step, const buffer *partial, buffer *order)
{
    buffer_put_u64(order, step);
    buffer_put(order, partial->data, partial->size, 1);
}

/* One chunk's way through the levels. */
typedef struct {
    const coded_layers *layers;
    block_step step;
    task_control *control;
    arena memory;
    chunk rows;
    partial_block result;
} others_pass;

/* `feeding` is NULL on the last level. */
static covey_status run_level(others_pass *pass, size_t level, const double *fed, double *feeding,
                              covey_error *error)
{
    const covey_model *model = pass->layers->model;
    size_t rows = pass->rows.rows;
    float *outputs = ARENA_ARRAY(&pass->memory, float, inference_sum_width(model) * rows);
    if (pass->memory.failed)
        return NO_MEMORY(error);
    frame seen;
    TRY(inference_frame(model, level, &pass->rows, fed, &pass->memory, &seen, error));
    for (size_t m = 0; m < model->member_count; m++) {
        const model_member *member = &model->members[m];
        if (member->level != level || !is_other(pass->layers, m))
            continue;
        for (size_t fold = 0; fold < member->fold_count; fold++) {
            TRY(control_step(pass->control, error));
            TRY(member->kind->predict(member->loaded[fold], &seen, outputs, error));
            inference_add_fold(model, m, outputs, rows, pass->result.sums);
            if (feeding)
                inference_feed_fold(model, m, outputs, rows, feeding);
        }
    }
    return COVEY_OK;
}

static covey_status run_chunk(const prediction *job, const spill_entry *entry, others_pass *pass,
                              covey_error *error)
{
    TRY(prediction_read_chunk(job, entry, &pass->memory, &pass->rows, error));
    size_t last = coded_last_level(job->model);
    if (pass->step == STEP_LAST)
        return run_level(pass, last, pass->result.fed, NULL, error);
    const double *fed = NULL;
    for (size_t next = 1; next <= last; next++) {
        size_t cells = entry->rows * inference_fed_width(job->model, next);
        double *feeding =
            next == last ? pass->result.fed : ARENA_ARRAY(&pass->memory, double, cells);
        TRY(run_level(pass, next - 1, fed, feeding, error));
        fed = feeding;
    }
    return COVEY_OK;
}

covey_status others_run(const prediction *job, const coded_layers *layers, const task_call *call,
                        covey_error *error)
{
    cursor order = call->order;
    block_chunks block = prediction_ordered_block(&order);
    block_step step = (block_step)cursor_u64(&order);
    TRY(partial_begin(job->model, block.rows, call->result, error));
    memcpy(call->result->data, order.next, size_min(order.left, call->result->size));
    partial_block place = partial_over(job->model, call->result, block.rows);
    for (const spill_entry *entry = block.entries; entry < block.entries + block.count; entry++) {
        others_pass pass = {
            .layers = layers, .step = step, .control = call->control, .result = place};
        covey_status status = run_chunk(job, entry, &pass, error);
        arena_release(&pass.memory);
        TRY(status);
        control_count_work(call->control, entry->rows);
        place.sums += entry->rows * inference_sum_width(job->model);
        place.fed += entry->rows * inference_fed_width(job->model, coded_last_level(job->model));
    }
    return COVEY_OK;
}
