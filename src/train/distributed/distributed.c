#include "src/train/distributed/distributed.h"

#include "src/train/table_stream.h"

#include <inttypes.h>
#include <string.h>

static const distributed_method *const methods[] = {
    &block_boosting_method,
    &coded_linear_method,
    &coded_mlp_method,
    &exact_ridge_method,
};

/* NULL for a kind that has none. */
static const distributed_method *method_for(const member_spec *spec)
{
    for (size_t i = 0; spec->kind->distributed_method && i < COUNT_OF(methods); i++)
        if (strcmp(methods[i]->stage.name, spec->kind->distributed_method(spec->settings)) == 0)
            return methods[i];
    return NULL;
}

static covey_status check_member(const job_lead *job, const training_data *data,
                                 const member_spec *spec, covey_error *error)
{
    const distributed_method *method = method_for(spec);
    if (method && method->check)
        TRY(method->check(&data->design, spec, error));
    if (spec->span != SPAN_ALL)
        return COVEY_OK;
    if (!method)
        return FAIL(error, COVEY_FAILED, "its kind names no method that trains on all ranks");
    if (spec->kind->distributes_stream)
        return COVEY_OK;
    if (spec->quantile > 0 || design_has_directions(&data->design) || training_data_refits(data))
        return BAD_INPUT(
            error,
            "with span=all, it can't keep to --quantiles, --monotone or --time. Drop span=all.");
    if (data->table.rows > INT32_MAX)
        return BAD_INPUT(error,
                         "span=all takes at most %d rows, and the table has %" PRIu64
                         ". Drop it to train on shards.",
                         INT32_MAX, data->table.rows);
    size_t tolerance;
    return options_tolerance(job->options, job->root.context->size, &tolerance, error);
}

covey_status distributed_check(const job_lead *job, const training_data *data,
                               const preset *members, covey_error *error)
{
    for (size_t i = 0; i < members->member_count; i++) {
        covey_error cause;
        if (check_member(job, data, &members->members[i], &cause) != COVEY_OK)
            return BAD_INPUT(error, "member \"%s\": %s", members->members[i].text, cause.message);
    }
    return COVEY_OK;
}

static covey_status vacate(void *data, cursor setup, buffer *reply, covey_error *error)
{
    (void)setup;
    (void)reply;
    (void)error;
    training_data_vacate(data);
    return COVEY_OK;
}

static covey_status read_labels(void *data, const task_call *call, covey_error *error)
{
    (void)call;
    const whole_table *whole;
    return training_data_borrow_whole(data, &whole, error);
}

/* Reading the labels of the whole table takes far longer than a step, so it is kept out of the
 * first one, which would seem to have stalled. */
static const stage_kind labels_stage = {"labels", vacate, read_labels, NULL};

void distributed_list_stages(distributed_rank *self, job_stage *rows)
{
    _Static_assert(DISTRIBUTED_STAGE_COUNT == 1 + COUNT_OF(methods), "a row for each method");
    rows[0] = (job_stage){&labels_stage, self->data};
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        rows[1 + i] = (job_stage){&methods[i]->stage, self};
}

typedef struct {
    bool *has_labels; /* by rank */
    size_t count, needed;
} labelled_ranks;

static bool lacks_labels(void *user, round_turn turn, buffer *order)
{
    (void)order;
    return !((labelled_ranks *)user)->has_labels[turn.rank];
}

static covey_status note_labels(void *user, round_turn turn, buffer *result, bool *enough,
                                covey_error *error)
{
    (void)result;
    (void)error;
    labelled_ranks *ready = user;
    ready->has_labels[turn.rank] = true;
    *enough = ++ready->count >= ready->needed && ready->has_labels[ROOT];
    return COVEY_OK;
}

static int first_without_labels(const labelled_ranks *ready)
{
    int rank = 0;
    while (ready->has_labels[rank])
        rank++;
    return rank;
}

static covey_status await_labels(distributed_root *lead, bool collective, covey_error *error)
{
    size_t ranks = (size_t)lead->job->root.context->size;
    labelled_ranks ready = {.has_labels = ARENA_ARRAY(&lead->memory, bool, ranks),
                            .needed = collective ? ranks : ranks - lead->tolerance};
    if (!ready.has_labels)
        return NO_MEMORY(error);
    round_plan plan = {.phase = PHASE_READ,
                       .preparatory = true,
                       .order = lacks_labels,
                       .accept = note_labels,
                       .user = &ready};
    TRY(coordinator_set_up(&lead->job->root, &labels_stage, NULL, error));
    TRY(rounds_run(lead->series, &plan, error));
    if (collective && ready.count < ranks)
        listener_warn(lead->job->audience,
                      "waiting for rank %d, since %s needs every rank. Without solver=cholesky it "
                      "would tolerate stragglers.",
                      first_without_labels(&ready), lead->spec->text);
    while (collective && ready.count < ranks)
        TRY(rounds_run(lead->series, &plan, error));
    return COVEY_OK;
}

static void announce(const distributed_root *lead, const fit_shape *shape, bool collective)
{
    size_t tolerated = collective ? 0 : lead->tolerance;
    listener_note(lead->job->audience,
                  "training %s on %zu rows and all ranks, tolerating %zu straggler%s",
                  lead->spec->text, shape->chosen_rows, tolerated, tolerated == 1 ? "" : "s");
}

static covey_status fit_on_all_ranks(void *user, const fit_request *request, fit_result *result,
                                     covey_error *error)
{
    distributed_root *lead = user;
    return method_for(lead->spec)->fit(lead, request, result, error);
}

static covey_status run_method(distributed_root *lead, const fit_request *request, buffer *result,
                               covey_error *error)
{
    fit_method method = {lead->spec->kind, fit_on_all_ranks, lead, &lead->view};
    return fit_result_make(method, request, &(fit_result){.fitted = result}, &lead->memory, error);
}

static covey_status fit_as_one_shard(distributed_root *lead, fit_request request, buffer *result,
                                     covey_error *error)
{
    const whole_table *whole;
    TRY(await_labels(lead, method_for(lead->spec)->collective, error));
    TRY(training_data_borrow_whole(lead->data, &whole, error));
    request.shard = whole->rows;
    request.chosen = whole->training;
    return run_method(lead, &request, result, error);
}

typedef struct {
    fit_journal *journal;
    const listed_fit *fit;
    size_t count;
} journalled_progress;

static void save_progress(void *user, cursor progress)
{
    journalled_progress *self = user;
    fit_journal_checkpoint(self->journal, self->fit, self->count++, progress);
}

static covey_status fit_as_stream(distributed_root *lead, const listed_fit *fit,
                                  fit_request request, buffer *result, covey_error *error)
{
    buffer earlier = {0};
    journalled_progress progress = {lead->journal, fit,
                                    fit_journal_recall_checkpoints(lead->journal, fit, &earlier)};
    if (progress.count > 0)
        listener_note(lead->job->audience, "resuming %s from its checkpoint", lead->spec->text);
    table_stream rows = table_stream_of(&lead->view, NULL);
    fit_checkpoints checkpoints = {cursor_over(&earlier), save_progress, &progress};
    request.stream = &rows.stream;
    request.checkpoints = &checkpoints;
    covey_status status = buffer_status(&earlier, error);
    if (status == COVEY_OK)
        status = run_method(lead, &request, result, error);
    buffer_release(&earlier);
    return status;
}

static covey_status lead_fit(distributed_root *lead, const listed_fit *fit, buffer *result,
                             covey_error *error)
{
    training_data *data = lead->data;
    int ranks = lead->job->root.context->size;
    if (options_tolerance(lead->job->options, ranks, &lead->tolerance, NULL) != COVEY_OK)
        lead->tolerance =
            (size_t)ranks - 1; /* only boosting gets here, which a preset may choose */
    announce(lead, &fit->shape, method_for(lead->spec)->collective);
    lead->working_bytes = (double)fit->order.working_bytes;
    labelled_frame held_out;
    lead->view = fit_view_of(data, lead->spec, fit->order.fold);
    if (!lead->spec->kind->distributes_stream)
        lead->view.seen = (feature_view){.posed = data->design.posed};
    TRY(fit_view_hold_out(&lead->view, &lead->memory, &held_out, error));
    fit_request request = {.posed = &lead->view.seen.posed,
                           .settings = lead->spec->settings,
                           .seed = fit->order.seed,
                           .chosen_count = fit->shape.chosen_rows,
                           .held_out = held_out.rows.rows > 0 ? &held_out : NULL,
                           .threads = 1,
                           .control = lead->control};
    return lead->spec->kind->distributes_stream ? fit_as_stream(lead, fit, request, result, error)
                                                : fit_as_one_shard(lead, request, result, error);
}

covey_status distributed_fit(distributed_root *lead, const member_list *list, size_t fit,
                             buffer *result, covey_error *error)
{
    lead->spec = list->members[list->fits[fit].member].spec;
    covey_status status = lead_fit(lead, &list->fits[fit], result, error);
    arena_release(&lead->memory);
    if (status == COVEY_OK)
        return COVEY_OK;
    return FAIL(error, status, "member %s: %s", lead->spec->text, error->message);
}
