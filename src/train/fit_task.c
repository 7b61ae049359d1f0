#include "src/train/fit_task.h"

#include "src/train/table_stream.h"

#include <string.h>

void fit_order_write(const fit_order *order, buffer *out)
{
    buffer_put_u64(out, order->shard);
    buffer_put_u64(out, order->fold);
    buffer_put_u64(out, order->seed);
    buffer_put_u64(out, order->working_bytes);
    buffer_put_string(out, order->spec);
}

static fit_order read_order(cursor in, task_control *control)
{
    fit_order order;
    order.shard = cursor_u64(&in);
    order.fold = cursor_u64(&in);
    order.seed = cursor_u64(&in);
    order.working_bytes = cursor_u64(&in);
    order.spec = cursor_string(&in);
    if (!cursor_finished(&in))
        control->deadline = clock_now() + cursor_f64(&in);
    return order;
}

static covey_status choose_rows(const training_data *data, const training_shard *shard,
                                const stacked_table *stacked, const fit_order *order, arena *memory,
                                fit_request *request, labelled_frame *held_out, covey_error *error)
{
    fold_rows split;
    TRY(folds_split(&shard->folds, &shard->labels, order->fold, memory, &split, error));
    request->posed = stacked ? &stacked->posed : &data->design.posed;
    request->shard = stacked ? stacked->rows : shard->rows;
    request->chosen = split.training;
    request->chosen_count = split.training_count;
    *held_out = data->hold_out;
    if (data->holding_out == HOLD_OUT_BY_FOLD && split.held_out_count > 0)
        TRY(labels_gather(&request->shard, split.held_out, split.held_out_count, memory, held_out,
                          error));
    request->held_out = held_out->rows.rows > 0 ? held_out : NULL;
    return COVEY_OK;
}

static covey_status stream_rows(const table_stream *rows, arena *memory, fit_request *request,
                                labelled_frame *held_out, covey_error *error)
{
    const training_data *data = rows->data;
    size_t fold_rows;
    table_stream_count(rows, &request->chosen_count, &fold_rows);
    request->posed = &data->design.posed;
    request->stream = &rows->stream;
    *held_out = data->hold_out;
    if (data->holding_out == HOLD_OUT_BY_FOLD && fold_rows > 0)
        TRY(table_stream_gather_fold(rows, fold_rows, memory, held_out, error));
    request->held_out = held_out->rows.rows > 0 ? held_out : NULL;
    return COVEY_OK;
}

static covey_status predict_held_out(const learner_kind *kind, const fit_request *request,
                                     const buffer *fitted, arena *memory, float *outputs,
                                     covey_error *error)
{
    const void *model;
    covey_status status = kind->load(request->posed, cursor_over(fitted), memory, &model);
    if (status == COVEY_NO_MEMORY)
        return NO_MEMORY(error);
    if (status != COVEY_OK)
        return FAIL(error, COVEY_FAILED, "the fit gave a model that is not valid");
    return kind->predict(model, &request->held_out->rows, outputs, error);
}

/* The result is the fitted model, which may be large and so is written in place, and then the rest.
 */
covey_status fit_result_finish(const learner_kind *kind, const fit_request *request,
                               const fit_result *fit, arena *memory, covey_error *error)
{
    static const uint8_t padding[8] = {0};
    const problem *posed = request->posed;
    buffer *result = fit->fitted;
    control_set_aside(request->control);
    TRY(buffer_status(result, error));
    size_t output_count = request->held_out ? request->held_out->rows.rows * posed->goal.width : 0;
    float *outputs = ARENA_ARRAY(memory, float, output_count);
    if (!outputs)
        return NO_MEMORY(error);
    if (request->held_out)
        TRY(predict_held_out(kind, request, result, memory, outputs, error));

    size_t fitted_size = result->size;
    buffer_put(result, padding, -fitted_size % sizeof padding, 1);
    buffer_put_sized(result, fit->importance, posed->features.count * sizeof(double));
    buffer_put_sized(result, outputs, output_count * sizeof(float));
    buffer_put_u32(result, fit->rounds);
    buffer_put_u32(result, request->control && request->control->cut_short);
    buffer_put_u64(result, fitted_size);
    return buffer_status(result, error);
}

covey_status fit_result_make(const learner_kind *kind, const fit_request *request, fit_result *fit,
                             arena *memory, covey_error *error)
{
    fit->importance = ARENA_ARRAY(memory, double, request->posed->features.count);
    if (!fit->importance)
        return NO_MEMORY(error);
    TRY(kind->fit(request, fit, error));
    return fit_result_finish(kind, request, fit, memory, error);
}

/* `shard` is NULL for a fit on all of them. */
static covey_status carry_out(training_data *data, const training_shard *shard,
                              const stacked_table *stacked, const task_call *call,
                              const fit_order *order, covey_error *error)
{
    member_spec spec;
    TRY(spec_parse(order->spec, &spec, error));
    fit_request request = {.settings = spec.settings,
                           .seed = order->seed,
                           .threads = call->threads,
                           .control = call->control,
                           .shares_shard = !data->may_copy,
                           .spare_bytes = data->spare_bytes,
                           .scratch = data->scratch_folder};
    TRY(fit_gate_enter(&data->gate, order->working_bytes, call->control, &request.threads, error));
    call->control->threads = request.threads;
    arena memory = {0};
    labelled_frame held_out;
    table_stream rows =
        table_stream_of(data, order->fold, spec.kind->reads_bins ? NULL : call->control);
    covey_status status =
        shard ? choose_rows(data, shard, stacked, order, &memory, &request, &held_out, error)
              : stream_rows(&rows, &memory, &request, &held_out, error);
    if (status == COVEY_OK)
        status = fit_result_make(spec.kind, &request, &(fit_result){.fitted = call->result},
                                 &memory, error);
    arena_release(&memory);
    fit_gate_leave(&data->gate, order->working_bytes, request.threads);
    return status;
}

covey_status fit_task_run(training_data *data, const stacked_table *stacked, const task_call *call,
                          covey_error *error)
{
    fit_order order = read_order(call->order, call->control);
    void *shard = NULL;
    covey_status status = order.shard == ALL_SHARDS ? COVEY_OK
                                                    : shard_cache_pin(data->cache, order.shard,
                                                                      call->control, &shard, error);
    if (status == COVEY_OK) {
        status = carry_out(data, shard, stacked, call, &order, error);
        if (shard)
            shard_cache_unpin(data->cache, order.shard);
    }
    if (status == COVEY_OK)
        return COVEY_OK;
    return FAIL(error, status, "member %s: %s", order.spec, error->message);
}

bool fit_outcome_view(const buffer *result, const problem *posed, size_t held_out_rows,
                      fit_outcome *outcome)
{
    uint64_t fitted_size;
    if (result->size < sizeof fitted_size)
        return false;
    memcpy(&fitted_size, result->data + result->size - sizeof fitted_size, sizeof fitted_size);
    cursor in = cursor_over(result);
    cursor parts[RESULT_PART_COUNT] = {
        {.next = cursor_take(&in, fitted_size, 1), .left = fitted_size}};
    cursor_take(&in, -fitted_size % 8, 1);
    parts[RESULT_IMPORTANCE] = cursor_sized(&in);
    parts[RESULT_OUTPUTS] = cursor_sized(&in);
    outcome->rounds = cursor_u32(&in);
    outcome->cut_short = cursor_u32(&in) != 0;
    cursor_u64(&in);
    for (size_t i = 0; cursor_finished(&in) && i < RESULT_PART_COUNT; i++)
        outcome->parts[i] = (result_extent){(size_t)(parts[i].next - result->data), parts[i].left};
    return cursor_finished(&in) &&
           parts[RESULT_IMPORTANCE].left == posed->features.count * sizeof(double) &&
           parts[RESULT_OUTPUTS].left == held_out_rows * posed->goal.width * sizeof(float);
}
