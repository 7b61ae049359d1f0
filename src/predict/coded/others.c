#include "src/predict/coded/others.h"

#include "src/base/sizes.h"

#include <string.h>

size_t partial_row_bytes(const covey_model *model)
{
    return inference_sum_width(model) * sizeof(int64_t) +
           inference_fed_width(model, inference_last_level(model)) * sizeof(double);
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

bool others_exist(const coded_layers *layers, block_step step)
{
    const covey_model *model = layers->model;
    for (size_t m = 0; m < model->member_count; m++)
        if (!layers->is_coded[m] && inference_needs(model, m) &&
            inference_feeds_on(model, m) == (step == STEP_FEEDING))
            return true;
    return false;
}

void others_order(block_step step, const buffer *partial, buffer *order)
{
    buffer_put_u64(order, step);
    buffer_put(order, partial->data, partial->size, 1);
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
    size_t last = inference_last_level(job->model);
    for (const spill_entry *entry = block.entries; entry < block.entries + block.count; entry++) {
        arena memory = {0};
        chunk rows;
        inference_pass pass = {job->model, &rows, layers->is_coded, call->control, &memory,
                               place.sums, NULL};
        covey_status status = prediction_read_chunk(job, entry, &memory, &rows, error);
        if (status == COVEY_OK)
            status = step == STEP_LAST ? inference_run_level(&pass, last, place.fed, NULL, error)
                                       : inference_run_feeders(&pass, place.fed, error);
        arena_release(&memory);
        TRY(status);
        control_count_work(call->control, entry->rows);
        place.sums += entry->rows * inference_sum_width(job->model);
        place.fed += entry->rows * inference_fed_width(job->model, last);
    }
    return COVEY_OK;
}
