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
    fit_order order = {0};
    order.shard = cursor_u64(&in);
    order.fold = cursor_u64(&in);
    order.seed = cursor_u64(&in);
    order.working_bytes = cursor_u64(&in);
    order.spec = cursor_string(&in);
    if (!cursor_finished(&in))
        control->deadline = clock_now() + cursor_f64(&in);
    return order;
}

static covey_status choose_rows(const fit_view *view, const training_shard *shard, size_t index,
                                arena *memory, fit_request *request, labelled_frame *held_out,
                                covey_error *error)
{
    fold_rows split;
    row_origin origin = {index, 0};
    TRY(folds_split(&shard->folds, &shard->labels, view->fold, memory, &split, error));
    request->chosen = split.training;
    request->chosen_count = split.training_count;
    if (view->data->holding_out == HOLD_OUT_BY_FOLD && split.held_out_count > 0) {
        TRY(fit_view_make_room(view, &request->shard, split.held_out_count, memory, held_out,
                               error));
        TRY(fit_view_copy(view, origin, &request->shard, split.held_out, split.held_out_count,
                          held_out, 0, error));
    }
    return fit_view_apply(view, origin, memory, &request->shard, error);
}

static covey_status stream_rows(const table_stream *rows, arena *memory, fit_request *request,
                                labelled_frame *held_out, covey_error *error)
{
    size_t fold_rows;
    table_stream_count(rows, &request->chosen_count, &fold_rows);
    request->stream = &rows->stream;
    if (rows->data->holding_out == HOLD_OUT_BY_FOLD && fold_rows > 0)
        TRY(table_stream_gather_fold(rows, fold_rows, memory, held_out, error));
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

/* Puts the view before the fit's bytes, and gives the importance to the table's own features. */
static covey_status add_view(const fit_view *view, fit_result *fit, arena *memory,
                             covey_error *error)
{
    const feature_set *set = &view->data->generated.set;
    double *importance = ARENA_ARRAY(memory, double, set->own_count);
    buffer head = {0};
    view_put(&view->seen, &head);
    size_t size = fit->fitted->size;
    bool has_room = importance && !head.failed && buffer_extend(fit->fitted, head.size, 1);
    if (has_room) {
        memmove(fit->fitted->data + head.size, fit->fitted->data, size);
        memcpy(fit->fitted->data, head.data, head.size);
        view_credit(&view->seen, set, fit->importance, importance);
        fit->importance = importance;
    }
    buffer_release(&head);
    return has_room ? COVEY_OK : NO_MEMORY(error);
}

/* The result is the fitted model, which may be large and so is written in place, and then the rest.
 */
covey_status fit_result_make(fit_method method, const fit_request *request, fit_result *fit,
                             arena *memory, covey_error *error)
{
    static const uint8_t padding[8] = {0};
    size_t features = request->posed->features.count;
    size_t output_count =
        request->held_out ? request->held_out->rows.rows * request->posed->goal.width : 0;
    buffer *result = fit->fitted;
    fit->importance = ARENA_ARRAY(memory, double, features);
    float *outputs = ARENA_ARRAY(memory, float, output_count);
    if (memory->failed)
        return NO_MEMORY(error);
    TRY(method.fit ? method.fit(method.user, request, fit, error)
                   : method.kind->fit(request, fit, error));
    control_set_aside(request->control);
    TRY(buffer_status(result, error));
    if (request->held_out)
        TRY(predict_held_out(method.kind, request, result, memory, outputs, error));
    if (method.view && method.view->seen.position) {
        TRY(add_view(method.view, fit, memory, error));
        features = method.view->data->generated.set.own_count;
    }

    size_t fitted_size = result->size;
    buffer_put(result, padding, -fitted_size % sizeof padding, 1);
    buffer_put_sized(result, fit->importance, features * sizeof(double));
    buffer_put_sized(result, outputs, output_count * sizeof(float));
    buffer_put_u32(result, fit->rounds);
    buffer_put_u32(result, request->control && request->control->cut_short);
    buffer_put_u64(result, fitted_size);
    return buffer_status(result, error);
}

/* `shard` is NULL for a fit on all of them. */
static covey_status fit_in_view(const fit_view *view, const training_shard *shard,
                                const fit_order *order, const learner_kind *kind,
                                fit_request request, buffer *result, arena *memory,
                                covey_error *error)
{
    labelled_frame held_out;
    table_stream rows = table_stream_of(view, kind->reads_bins ? NULL : request.control);
    TRY(fit_view_hold_out(view, memory, &held_out, error));
    TRY(shard ? choose_rows(view, shard, order->shard, memory, &request, &held_out, error)
              : stream_rows(&rows, memory, &request, &held_out, error));
    request.held_out = held_out.rows.rows > 0 ? &held_out : NULL;
    return fit_result_make((fit_method){.kind = kind, .view = view}, &request,
                           &(fit_result){.fitted = result}, memory, error);
}

static covey_status carry_out(training_data *data, const training_shard *shard,
                              const stacked_table *stacked, const task_call *call,
                              const fit_order *order, covey_error *error)
{
    member_spec spec;
    TRY(spec_parse(order->spec, &spec, error));
    fit_view view = fit_view_of(data, &spec, order->fold);
    fit_request request = {.posed = &view.seen.posed,
                           .settings = spec.settings,
                           .seed = order->seed,
                           .threads = call->threads,
                           .control = call->control,
                           .shares_shard = !data->may_copy,
                           .spare_bytes = data->spare_bytes,
                           .scratch = data->scratch_folder};
    if (stacked)
        view.seen = (feature_view){.posed = stacked->posed};
    if (shard)
        request.shard = stacked ? stacked->rows : shard->rows;
    TRY(fit_gate_enter(&data->gate, order->working_bytes, call->control, &request.threads, error));
    call->control->threads = request.threads;
    arena memory = {0};
    covey_status status =
        fit_in_view(&view, shard, order, spec.kind, request, call->result, &memory, error);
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
