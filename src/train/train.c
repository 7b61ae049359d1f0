/* The training job: prepare the table, fit the members over the ranks, weigh them, save the model.
 */
#include "ensembles/explain/reference.h"
#include "src/base/json.h"
#include "src/job/shared_passes.h"
#include "src/train/assemble.h"
#include "src/train/distributed/distributed.h"
#include "src/train/errands.h"
#include "src/train/feature_stage.h"
#include "src/train/fit_shards.h"
#include "src/train/fitting.h"
#include "src/train/memory_budget.h"
#include "src/train/out_of_fold.h"
#include "src/train/refit.h"
#include "src/train/search.h"
#include "src/train/stacking.h"
#include "src/train/time_budget.h"
#include "src/train/training_input.h"
#include "src/train/update/blend.h"

#include <covey/jobs.h>
#include <malloc.h>

/* Blocks of this size or more go back to the system as soon as they are freed. */
enum { RETURNED_BLOCK_BYTES = 1 << 20 };

/* The start of the first stage's set-up. */
typedef struct {
    double asked; /* the limit in the options */
    uint64_t threads;
    memory_needs needs;
} memory_terms;

typedef struct {
    const covey_context *context; /* these seven on every rank; the rest is the root's */
    training_data data;
    speed_probe probe;
    feature_rank features;
    distributed_rank distributed;
    stacking_rank stacking;
    shared_passes passes;

    job_lead *job;
    training_input input;
    arena memory;
    preset members;
    member_list list;
    file result_scratch;
    fit_forecast forecast;
    fit_journal *journal;
    out_of_fold held_out;
    update_blend blend;
    covey_model *model;
} training;

/* Left to itself, malloc keeps up to 64M of what each thread has freed. */
static void return_freed_memory(double asked_limit)
{
    if (asked_limit > 0)
        mallopt(M_MMAP_THRESHOLD, RETURNED_BLOCK_BYTES);
}

static memory_budget budget_of_rank(const covey_context *context, const memory_terms *terms)
{
    return memory_divide(&terms->needs,
                         (rank_means){.limit = context_memory_limit(context, terms->asked).bytes,
                                      .threads = terms->threads ? terms->threads : context->cores,
                                      .is_root = context->rank == ROOT,
                                      .is_alone = context->ranks_on_node == 1});
}

static covey_status adopt_budget(training_data *data, memory_budget budget, covey_error *error)
{
    data->gate.capacity = budget.fits;
    data->may_copy = budget.may_copy;
    data->room = budget.room;
    data->spare_bytes = budget.spare;
    return fit_shards_start(data, budget.cache, error);
}

static covey_status learn_of_data(void *state, cursor setup, buffer *reply, covey_error *error)
{
    training *self = state;
    if (setup.left > 0)
        self->probe = self->job ? self->forecast.probe : probe_measure();
    else
        shard_cache_resize(self->data.cache, self->data.cache_bytes);
    buffer_put(reply, &self->probe, 1, sizeof self->probe);
    if (self->job || setup.left == 0)
        return COVEY_OK;
    memory_terms terms;
    cursor_copy(&setup, &terms, sizeof terms);
    return_freed_memory(terms.asked);
    cursor generated = cursor_sized(&setup);
    TRY(training_data_read_setup(&self->data, &setup, error));
    TRY(generated_read_setup(&self->data.generated, &self->data.design.posed, &generated, error));
    return adopt_budget(&self->data, budget_of_rank(self->context, &terms), error);
}

static covey_status set_up_fits(void *state, cursor setup, buffer *reply, covey_error *error)
{
    training *self = state;
    TRY(learn_of_data(self, setup, reply, error));
    fit_shards_share(&self->data, self->context->depot);
    return COVEY_OK;
}

static covey_status fit_member(void *state, const task_call *call, covey_error *error)
{
    return fit_task_run(&((training *)state)->data, NULL, call, error);
}

/* The data that it opens stays open for the later stages. */
static const stage_kind fit_stage = {"fit", set_up_fits, fit_member, NULL};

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

static covey_status budget_root(training *self, const memory_terms *terms, covey_error *error)
{
    job_lead *job = self->job;
    TRY(memory_check(&terms->needs, &self->list, job->options, (size_t)self->context->size,
                     coordinator_threads(&job->root), error));
    memory_budget budget = budget_of_rank(self->context, terms);
    memory_limit limit = context_memory_limit(self->context, terms->asked);
    if (budget.slots < size_min(coordinator_threads(&job->root), self->list.pooled_fit_count))
        listener_note(
            job->audience,
            "with %s for a rank, from %s, only %zu of the largest fits can run on it at once",
            memory_text((double)limit.bytes).text, limit.origin, budget.slots);
    TRY(destination_scratch(&job->files, ".results.scratch", &self->result_scratch, error));
    self->list.spill = &self->result_scratch;
    self->list.result_room = budget.results;
    return adopt_budget(&self->data, budget, error);
}

static covey_status set_up_data(training *self, covey_error *error)
{
    const covey_options *options = self->job->options;
    memory_terms terms = {options->memory_limit, options->threads,
                          memory_needs_of(&self->data, &self->list, options)};
    TRY(budget_root(self, &terms, error));
    buffer setup = {0}, generated = {0};
    buffer_put(&setup, &terms, 1, sizeof terms);
    generated_write_setup(&self->data.generated, &generated);
    buffer_put_sized(&setup, generated.data, generated.size);
    setup.failed |= generated.failed;
    buffer_release(&generated);
    training_data_write_setup(&self->data, &setup);
    return coordinator_set_up(&self->job->root, &fit_stage, &setup, error);
}

static covey_status prepare(training *self, covey_error *error)
{
    coordinator_start_span(&self->job->root, PHASE_READ);
    preset *members = &self->members;
    return_freed_memory(self->job->options->memory_limit);
    TRY(training_input_claim(&self->input, error));
    self->job->options = self->input.options;
    TRY(training_input_prepare(&self->input, &self->data, members, error));
    TRY(distributed_check(self->job, &self->data, members, error));
    TRY(features_generate(self->job, &self->input, &self->data, members, &(feature_effort){0},
                          error));
    TRY(member_list_make(&self->list, &self->data, members, error));
    explain_missing_folds(self);
    TRY(out_of_fold_check(self->job, &self->data, &self->list, error));
    self->forecast.is_hurried = self->context->size > 1 && !(self->job->options->time_limit > 0);
    TRY(fit_forecast_make(&self->forecast, &self->list, &self->data, self->job->options, error));
    TRY(set_up_data(self, error));
    coordinator_end_span(&self->job->root);
    return COVEY_OK;
}

static covey_status make_model(training *self, covey_error *error)
{
    const covey_options *options = self->job->options;
    const model_update *update = &self->input.update;
    const char *preset = options->preset ? options->preset : "default";
    lineage origin;
    TRY(assemble_model(&self->data, &self->list, &self->stacking.table.posed.features, &self->model,
                       error));
    TRY(lineage_make(&self->data.design, &self->data.table,
                     options->members.count > 0 ? NULL : preset,
                     update->earlier ? &update->sketch : self->data.sketch, &origin, error));
    TRY(model_set_origin(self->model, &origin, error));
    if (update->earlier)
        TRY(blend_join(update, &self->blend, &self->data, &self->model, error));
    TRY(reference_make(self->model, &self->data.design, &self->data.table, error));
    if (!update->earlier)
        return COVEY_OK;
    if (update->kind == UPDATE_ALONE)
        TRY(reference_blend(self->model, update->earlier, self->blend.added_shares[0], error));
    return lead_report(self->job, blend_describe(update, &self->blend, &self->data, self->model),
                       error);
}

static covey_status save(training *self, covey_error *error)
{
    output_file *output = &self->job->files.output;
    self->model->readers = self->job->files.inputs.readers;
    if (!output->target)
        return destination_commit(&self->job->files, error);
    coordinator_start_span(&self->job->root, PHASE_WRITE);
    TRY(model_write(self->model, &output->partial, error));
    TRY(destination_commit(&self->job->files, error));
    coordinator_end_span(&self->job->root);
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
    return lead_report(self->job, member_list_describe(&self->list, &design->target), error);
}

static covey_status train_and_save(training *self, covey_error *error)
{
    job_lead *job = self->job;
    TRY(prepare(self, error));
    TRY(fit_journal_open(&self->journal, &job->files.output, &self->data, &self->list,
                         job->audience, error));
    fitting work = {.job = job,
                    .data = &self->data,
                    .list = &self->list,
                    .forecast = &self->forecast,
                    .journal = self->journal,
                    .stage = &fit_stage};
    TRY(fitting_resume(&work, error));
    TRY(time_budget_choose_members(&work.budget, job, &self->list,
                                   training_data_refits(&self->data) ? SHARE_BEFORE_REFIT : 1,
                                   error));
    TRY(fitting_run(&work, "training", error));

    coordinator_start_span(&job->root, PHASE_COMBINE);
    training_data_vacate(&self->data);
    TRY(assemble_weigh(&self->data, &self->list, error));
    coordinator_end_span(&job->root);
    TRY(search_run(&work, &self->members, &self->memory, error));
    if (training_data_refits(&self->data)) /* which replaces the held-out outputs */
        TRY(out_of_fold_gather(&self->held_out, job, &self->data, &self->list, error));
    if (self->input.update.earlier)
        TRY(blend_try(&self->input.update, &self->data, &self->list, &self->blend, error));
    TRY(refit_run(&work, &self->memory, error));
    TRY(stacking_run(&work, &self->stacking.table, error));

    coordinator_start_span(&job->root, PHASE_COMBINE);
    TRY(make_model(self, error));
    TRY(out_of_fold_gather(&self->held_out, job, &self->data, &self->list, error));
    TRY(out_of_fold_deliver(&self->held_out, job, &self->data, self->model, error));
    coordinator_end_span(&job->root);
    TRY(report(self, error));
    TRY(save(self, error));
    fit_journal_remove(self->journal);
    fit_forecast_remember(&self->forecast, job->audience);
    return COVEY_OK;
}

static covey_status lead_training(job_lead *job, void *user, covey_error *error)
{
    training *self = user;
    self->job = job;
    self->input.options = job->options;
    self->input.files = &job->files;
    self->input.helpers = shared_passes_offer(&self->passes, job);
    covey_status status = train_and_save(self, error);
    fit_journal_close(self->journal, status);
    return status;
}

covey_status covey_train(covey_context *context, const covey_table *table,
                         const covey_options *options, covey_model **model, covey_error *error)
{
    training self = {.context = context, .data = TRAINING_DATA_EMPTY, .input.table = table};
    self.distributed = (distributed_rank){.context = context, .data = &self.data};
    self.stacking =
        (stacking_rank){.data = &self.data, .probe = &self.probe, .is_root = context->rank == ROOT};
    self.features = (feature_rank){.context = context, .data = &self.data};
    static const shared_function functions[] = {errand_run, weighing_run, NULL};
    self.passes = (shared_passes){.own = functions, .state = &self.data};
    job_stage stages[4 + DISTRIBUTED_STAGE_COUNT + 1] = {{&shared_passes_stage, &self.passes},
                                                         {&feature_stage, &self.features},
                                                         {&fit_stage, &self},
                                                         {&stacking_stage, &self.stacking}};
    distributed_list_stages(&self.distributed, stages + 4);
    job_plan plan = {"train", stages, lead_training, &self};
    covey_status status = job_run(context, &plan, options, error);
    if (model)
        *model = status == COVEY_OK ? self.model : NULL;
    if (!model || status != COVEY_OK)
        model_free(self.model);
    arena_release(&self.blend.trial.memory);
    out_of_fold_release(&self.held_out);
    fit_forecast_release(&self.forecast);
    member_list_release(&self.list);
    arena_release(&self.memory);
    file_release(&self.result_scratch);
    stacked_table_release(&self.stacking.table);
    training_data_release(&self.data);
    training_input_release(&self.input);
    return status;
}
