#include "src/train/distributed/distributed.h"

#include "ensembles/dense/lbfgs.h"

#include <inttypes.h>

static const distributed_method *method_for(const member_spec *spec)
{
    if (spec->kind != &linear_kind)
        return &coded_mlp_method;
    const linear_settings *settings = (const void *)spec->settings;
    return settings->solver == SOLVER_CHOLESKY ? &exact_ridge_method : &coded_linear_method;
}

static covey_status check_member(const job_lead *job, const training_data *data,
                                 const member_spec *spec, covey_error *error)
{
    bool exact = method_for(spec) == &exact_ridge_method;
    if (exact && data->design.posed.goal.task != TASK_REGRESSION)
        return BAD_INPUT(error,
                         "solver=cholesky is for regression, and \"%s\" holds classes. Drop the "
                         "solver, or pass --task regress if they are amounts.",
                         data->design.target.name);
    if (exact && spec->span != SPAN_ALL)
        return BAD_INPUT(error, "solver=cholesky runs on all ranks together. Add span=all.");
    if (spec->span != SPAN_ALL)
        return COVEY_OK;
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

void distributed_release(distributed_rank *self)
{
    if (self->state && self->method->leave)
        self->method->leave(self->state);
    arena_release(&self->memory);
    *self = (distributed_rank){.context = self->context, .data = self->data};
}

covey_status distributed_take_setup(distributed_rank *self, cursor setup, buffer *reply,
                                    covey_error *error)
{
    distributed_release(self);
    bool roll_call;
    TRY(distributed_read_setup(&setup, &self->spec, &roll_call, error));
    if (roll_call)
        return COVEY_OK;
    self->method = method_for(&self->spec);
    return self->method->join(self, setup, reply, error);
}

covey_status distributed_run(distributed_rank *self, const task_call *call, covey_error *error)
{
    const whole_table *whole;
    return self->method ? self->method->run(self->state, call, error)
                        : training_data_borrow_whole(self->data, &whole, error);
}

/* Ranks answer the roll call once they have read the labels of the whole table. That takes far
 * longer than a step, so it is kept out of the first one, which would seem to have stalled. */
typedef struct {
    bool *present;
    size_t count, needed;
} roll;

static bool call_rank(void *user, round_turn turn, buffer *order)
{
    (void)order;
    return !((roll *)user)->present[turn.rank];
}

static covey_status mark_present(void *user, round_turn turn, buffer *result, bool *enough,
                                 covey_error *error)
{
    (void)result;
    (void)error;
    roll *called = user;
    called->present[turn.rank] = true;
    *enough = ++called->count >= called->needed && called->present[ROOT];
    return COVEY_OK;
}

static int first_absent(const roll *called)
{
    int rank = 0;
    while (called->present[rank])
        rank++;
    return rank;
}

static covey_status call_the_roll(distributed_root *lead, bool collective, covey_error *error)
{
    size_t ranks = (size_t)lead->job->root.context->size;
    roll called = {.present = ARENA_ARRAY(&lead->memory, bool, ranks),
                   .needed = collective ? ranks : ranks - lead->tolerance};
    if (!called.present)
        return NO_MEMORY(error);
    round_plan plan = {.phase = PHASE_READ,
                       .preparatory = true,
                       .order = call_rank,
                       .accept = mark_present,
                       .user = &called};
    distributed_set_up(lead, NULL);
    TRY(rounds_run(lead->series, &plan, error));
    if (collective && called.count < ranks)
        listener_warn(lead->job->audience,
                      "waiting for rank %d, since %s needs every rank. Without solver=cholesky it "
                      "would tolerate stragglers.",
                      first_absent(&called), lead->spec->text);
    while (collective && called.count < ranks)
        TRY(rounds_run(lead->series, &plan, error));
    return COVEY_OK;
}

static covey_status fit_on_all_ranks(void *context, const fit_request *request, fit_result *result,
                                     covey_error *error)
{
    distributed_root *lead = context;
    return method_for(lead->spec)->fit(lead, request, result, error);
}

static void announce(const distributed_root *lead, const fit_shape *shape, bool collective)
{
    size_t tolerated = collective ? 0 : lead->tolerance;
    listener_note(lead->job->audience,
                  "training %s on %zu rows and all ranks, tolerating %zu straggler%s",
                  lead->spec->text, shape->chosen_rows, tolerated, tolerated == 1 ? "" : "s");
}

static covey_status lead_fit(distributed_root *lead, const listed_fit *fit, buffer *result,
                             covey_error *error)
{
    training_data *data = lead->data;
    bool collective = method_for(lead->spec)->collective;
    TRY(options_tolerance(lead->job->options, lead->job->root.context->size, &lead->tolerance,
                          error));
    announce(lead, &fit->shape, collective);
    TRY(call_the_roll(lead, collective, error));

    const whole_table *whole;
    TRY(training_data_borrow_whole(data, &whole, error));
    fit_request request = {.posed = &data->design.posed,
                           .settings = lead->spec->settings,
                           .seed = fit->order.seed,
                           .shard = whole->rows,
                           .chosen = whole->training,
                           .chosen_count = whole->training_count,
                           .held_out = data->hold_out.rows.rows > 0 ? &data->hold_out : NULL,
                           .threads = 1,
                           .control = lead->control};
    return fit_result_make(lead->spec->kind, (fit_method){fit_on_all_ranks, lead}, &request, result,
                           error);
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
