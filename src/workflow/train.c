/* The training job: prepare the table, fit the members over the ranks, weigh them, save the model.
 */
#include "src/base/json.h"
#include "src/runtime/pool.h"
#include "src/runtime/queue_policy.h"
#include "src/workflow/assemble.h"
#include "src/workflow/lead.h"
#include "src/workflow/spanning/spanning.h"
#include "src/workflow/training_input.h"

#include <covey/jobs.h>

typedef struct {
    training_data data; /* these three on every rank; the rest is the root's */
    size_t briefings;   /* the first is of the data, and the others are for spanning members */
    spanning_rank spanning;

    job_lead *job;
    training_input input;
    roster list;
    double predicted_total, predicted_done;
    const roster_fit *spanning_fit; /* the one under way */
    covey_model *model;
} training;

static covey_status take_briefing(void *state, cursor briefing, buffer *reply, covey_error *error)
{
    training *self = state;
    if (++self->briefings > 1)
        return spanning_take_briefing(&self->spanning, briefing, reply, error);
    return self->job ? COVEY_OK : training_data_read_briefing(&self->data, &briefing, error);
}

static covey_status run_task(void *state, const task_call *call, covey_error *error)
{
    training *self = state;
    return self->briefings > 1 ? spanning_run(&self->spanning, call, error)
                               : fit_task_run(&self->data, call, error);
}

static void order_fit(void *user, size_t task, buffer *order)
{
    fit_order_write(&((training *)user)->list.fits[task].order, order);
}

static covey_status accept_fit(void *user, size_t task, buffer *result, const span *timing,
                               covey_error *error)
{
    training *self = user;
    roster_fit *fit = &self->list.fits[task];
    fit->rank = (int)timing->rank;
    fit->seconds = timing->end - timing->start;
    self->predicted_done += fit->predicted_seconds;
    listener_progress(self->job->audience, "training",
                      self->predicted_done / self->predicted_total);
    return roster_accept(&self->list, task, result, error);
}

static void explain_missing_folds(const training *self)
{
    size_t folds = self->list.members[0].fit_count;
    const char *units = self->job->options->group ? "groups" : "rows";
    if (folds == 1 && self->data.folds_wanted > 1)
        listener_warn(self->job->audience,
                      "too few %s to hold any out: members get no score and weigh the same", units);
    else if (folds < self->job->options->folds && self->data.folds_wanted > 1)
        listener_note(self->job->audience, "there are only enough %s for %zu folds", units, folds);
}

static covey_status prepare(training *self, covey_error *error)
{
    double start = lead_now(self->job);
    preset members;
    TRY(training_input_claim(&self->input, error));
    TRY(training_input_prepare(&self->input, &self->data, &members, error));
    TRY(spanning_check(self->job, &self->data, &members, error));

    buffer briefing = {0};
    training_data_write_briefing(&self->data, &briefing);
    crew_brief(&self->job->team, &briefing);
    buffer_release(&briefing);

    TRY(roster_draw_up(&self->list, &self->data, &members, error));
    explain_missing_folds(self);
    crew_record(&self->job->team, PHASE_READ, start);
    return COVEY_OK;
}

static void announce(training *self)
{
    const crew *team = &self->job->team;
    const roster *list = &self->list;
    for (size_t i = 0; i < list->fit_count; i++)
        self->predicted_total += list->fits[i].predicted_seconds;
    listener_note(self->job->audience, "training %zu member%s in %zu task%s on %d rank%s",
                  list->member_count, list->member_count == 1 ? "" : "s", list->fit_count,
                  list->fit_count == 1 ? "" : "s", team->context->size,
                  team->context->size == 1 ? "" : "s");
    listener_progress(self->job->audience, "training", 0);
}

static covey_status fit_pooled_members(training *self, arena *memory, covey_error *error)
{
    crew *team = &self->job->team;
    const roster *list = &self->list;
    pool_stage stage = {.phase = PHASE_FIT,
                        .task_count = list->pooled_fit_count,
                        .order = order_fit,
                        .accept = accept_fit,
                        .user = self};
    queue_rules rules = {.task_count = list->pooled_fit_count,
                         .order = roster_longest_first(list, memory)};
    TRY(queue_policy_create(rules, (size_t)team->context->size, memory, &stage.policy, error));
    return pool_run(team, &stage, error);
}

static void show_spanning_progress(void *user, double fraction)
{
    const training *self = user;
    double done = self->predicted_done + fraction * self->spanning_fit->predicted_seconds;
    listener_progress(self->job->audience, "training", done / self->predicted_total);
}

static covey_status fit_spanning_member(training *self, spanning_lead *lead, size_t fit,
                                        covey_error *error)
{
    self->spanning_fit = &self->list.fits[fit];
    span timing = {.rank = ROOT, .start = lead_now(self->job)};
    buffer result = {0};
    covey_status status = spanning_fit(lead, &self->list, fit, &result, error);
    timing.end = lead_now(self->job);
    if (status == COVEY_OK)
        status = accept_fit(self, fit, &result, &timing, error);
    buffer_release(&result);
    return status;
}

static covey_status fit_spanning_members(training *self, covey_error *error)
{
    rounds series;
    spanning_lead lead = {.job = self->job,
                          .data = &self->data,
                          .series = &series,
                          .progress = show_spanning_progress,
                          .user = self};
    covey_status status = rounds_begin(&series, &self->job->team, error);
    for (size_t fit = self->list.pooled_fit_count; status == COVEY_OK && fit < self->list.fit_count;
         fit++)
        status = fit_spanning_member(self, &lead, fit, error);
    rounds_release(&series);
    return status;
}

static covey_status save(training *self, covey_error *error)
{
    output_file *output = &self->job->files.output;
    if (!output->target)
        return COVEY_OK;
    double start = lead_now(self->job);
    TRY(model_write(self->model, &output->partial, error));
    TRY(output_commit(output, error));
    crew_record(&self->job->team, PHASE_WRITE, start);
    return COVEY_OK;
}

static covey_status report(training *self, covey_error *error)
{
    const training_design *design = &self->data.design;
    TRY(lead_report(
        self->job,
        json_pack("{ss sI sI sI ss so}", "task", target_task_name(&design->target), "rows",
                  (json_int_t)design->rows, "shards", (json_int_t)self->data.table.shard_count,
                  "folds", (json_int_t)self->list.members[0].fit_count, "metric",
                  target_metric_name(&design->target), "score", json_finite(self->model->score)),
        error));
    return lead_report(self->job, roster_describe(&self->list, &design->target), error);
}

static covey_status lead_training(job_lead *job, void *user, covey_error *error)
{
    training *self = user;
    self->job = job;
    self->input.options = job->options;
    self->input.files = &job->files;
    TRY(prepare(self, error));
    announce(self);

    arena memory = {0};
    covey_status status = fit_pooled_members(self, &memory, error);
    arena_release(&memory);
    TRY(status);
    TRY(fit_spanning_members(self, error));

    double start = lead_now(job);
    TRY(assemble_model(&self->data, &self->list, &self->model, error));
    crew_record(&job->team, PHASE_COMBINE, start);
    TRY(report(self, error));
    return save(self, error);
}

covey_status covey_train(covey_context *context, const covey_table *table,
                         const covey_options *options, covey_model **model, covey_error *error)
{
    training self = {.data = TRAINING_DATA_EMPTY, .input.table = table};
    self.spanning = (spanning_rank){.context = context, .data = &self.data};
    job_plan plan = {"train", {take_briefing, run_task, &self}, lead_training, &self};
    covey_status status = job_run(context, &plan, options, error);
    if (model)
        *model = status == COVEY_OK ? self.model : NULL;
    if (!model || status != COVEY_OK)
        model_free(self.model);
    spanning_release(&self.spanning);
    roster_release(&self.list);
    training_data_release(&self.data);
    training_input_release(&self.input);
    return status;
}
