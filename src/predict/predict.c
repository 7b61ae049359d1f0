/* The jobs that predict and explain, from the options to the finished output. */
#include "src/job/path_guard.h"
#include "src/predict/choice_probe.h"
#include "src/predict/delivery.h"
#include "src/predict/mode_choice.h"
#include "src/predict/offload/offload.h"
#include "src/predict/stream.h"
#include "src/predict/watching.h"

#include <covey/jobs.h>
#include <string.h>

/* A task that explains this many rows takes about as long as one that predicts a few chunks. */
enum { EXPLAINED_CHUNK_ROWS = 4 };

static covey_status park_rows(prediction *self, covey_error *error)
{
    self->helpers = shared_passes_offer(&self->passes, self->job);
    coordinator_start_span(&self->job->root, PHASE_READ);
    TRY(prediction_park(self, NULL, NULL, error));
    self->shares_output = delivery_is_shared(self);
    if (self->parked.rows > 0)
        TRY(prediction_share(self, error));
    TRY(watch_parked_rows(self, error));
    coordinator_end_span(&self->job->root);
    return self->explains ? spill_cut(&self->parked, EXPLAINED_CHUNK_ROWS, error) : COVEY_OK;
}

static covey_status report(prediction *self, const char *mode, uint64_t rows, double setup_ended,
                           covey_error *error)
{
    return lead_report(self->job,
                       json_pack("{sI ss sf}", "rows", (json_int_t)rows, "mode", mode,
                                 "setup_seconds", setup_ended - self->job->root.record.origin),
                       error);
}

/* `mode` is NULL for "auto". */
static covey_status predict_parked(prediction *self, const prediction_mode *mode,
                                   covey_error *error)
{
    TRY(park_rows(self, error));
    if (!mode)
        TRY(mode_choose(self, &mode, error));
    TRY(mode_check_memory(self, mode, error));
    TRY(prediction_writer_begin(&self->writer, self->parked.rows, error));
    double setup_ended = lead_now(self->job);
    if (self->parked.rows > 0)
        TRY(mode->lead(self, error));
    return report(self, mode->stage.name, self->parked.rows, setup_ended, error);
}

static covey_status predict_streaming(prediction *self, covey_error *error)
{
    double setup_ended = lead_now(self->job);
    uint64_t rows;
    TRY(stream_predictions(self, &rows, error));
    return report(self, data_mode.stage.name, rows, setup_ended, error);
}

static covey_status predict_offloading(prediction *self, covey_error *error)
{
    double setup_ended = lead_now(self->job);
    TRY(offload_predictions(self, error));
    return report(self, "offload", self->parked.rows, setup_ended, error);
}

static bool offloads(const prediction *self)
{
    return self->job->options->servers.count > 0 && !self->explains;
}

static covey_status check_offloading(const prediction *self, bool is_auto, covey_error *error)
{
    const covey_options *options = self->job->options;
    if (!offloads(self) && (options->no_local || options->token_file || options->tls_ca))
        return BAD_INPUT(error, "--no-local, --token-file and --tls-ca apply only with --server");
    if (offloads(self) && (!is_auto || prediction_ranks(self) > 1))
        return BAD_INPUT(error, "--server works on one rank, and without --mode. Drop that, or run "
                                "covey without a launcher.");
    return COVEY_OK;
}

static bool writes_standard_output(const prediction *self)
{
    return strcmp(self->job->options->output, "-") == 0;
}

static bool uses_standard_streams(const prediction *self)
{
    return writes_standard_output(self) || source_is_stream(self->table);
}

static covey_status check_request(const prediction *self, const prediction_mode **mode,
                                  covey_error *error)
{
    const covey_options *options = self->job->options;
    if (!self->model_path || !self->table)
        return BAD_INPUT(error, "the job takes a model file and a table");
    if (!options->output)
        return BAD_INPUT(error, "say where the predictions go, with -o FILE.csv or -o FILE.h5");
    if (uses_standard_streams(self) && prediction_ranks(self) > 1)
        return BAD_INPUT(error,
                         "standard input and output (\"-\") work on one rank, and this job has "
                         "%zu. Name files, or run covey without a launcher.",
                         prediction_ranks(self));
    if (self->explains) {
        *mode = &data_mode;
        return COVEY_OK;
    }
    bool is_auto = !options->mode || strcmp(options->mode, "auto") == 0;
    TRY(check_offloading(self, is_auto, error));
    return is_auto ? COVEY_OK : mode_named(options->mode, mode, error);
}

static covey_status ask_for_explanations(prediction *self, prediction_content *content,
                                         covey_error *error)
{
    job_lead *job = self->job;
    if (job->options->background)
        TRY(covey_table_open(job->options->background, &self->background, error));
    TRY(source_find_files(self->background, &job->files.inputs, error));
    TRY(explanation_request_make(self->model, self->table, self->background, job->options,
                                 &self->memory, &self->asked, error));
    const target_encoding *target = &self->model->target;
    size_t chosen = self->asked.explained_class;
    *content = chosen == PREDICTED_CLASS ? CONTENT_EXPLANATIONS_WITH_CLASS : CONTENT_EXPLANATIONS;
    json_t *explained = target->class_count == 0 ? json_string("the prediction")
                        : chosen == PREDICTED_CLASS
                            ? json_string("the probability of its predicted class")
                            : json_sprintf("the probability of \"%s\"", target->labels[chosen]);
    return lead_report(job,
                       json_pack("{so sI}", "explained", explained, "background_rows",
                                 (json_int_t)self->asked.background.rows),
                       error);
}

static covey_status read_outline(prediction *self, covey_error *error)
{
    const covey_options *options = self->job->options;
    prediction_layout layout;
    TRY(prediction_layout_for(options->output, options->raw_text, &layout, error));
    TRY(model_read_outline(self->model_path, &self->model, error));
    self->limit = context_memory_limit(self->job->root.context, options->memory_limit);
    prediction_content content = CONTENT_PREDICTIONS;
    if (self->explains)
        TRY(ask_for_explanations(self, &content, error));
    return prediction_encoder_create(self->model, layout, content, &self->memory, &self->encoder,
                                     error);
}

/* HDF5 is laid out for a known number of rows, and the other modes pass over rows several times. */
static bool can_stream(const prediction *self, const prediction_mode *mode)
{
    return uses_standard_streams(self) && layout_is_text(self->encoder.layout) && !self->explains &&
           (mode ? mode == &data_mode : mode_fits(self, &data_mode));
}

/* Standard output has no place beside it, so it gets a trace only where the options say. */
static covey_status claim_output(prediction *self, bool needs_scratch, covey_error *error)
{
    destination *files = &self->job->files;
    covey_options options = *self->job->options;
    options.output = writes_standard_output(self) ? NULL : options.output;
    options.scratch = needs_scratch ? options.scratch : NULL;
    files->kind = FILE_PREDICTIONS;
    TRY(inputs_add(&files->inputs, self->model_path, error));
    TRY(source_find_files(self->table, &files->inputs, error));
    if (writes_standard_output(self))
        TRY(path_check_standard_output(&files->inputs, error));
    TRY(options.output || needs_scratch ? destination_claim(files, &options, true, error)
                                        : destination_claim_trace(files, &options, error));
    return prediction_writer_create(&self->writer, &self->encoder,
                                    options.output ? &files->output.partial : NULL, options.keep,
                                    self->job->audience, error);
}

static covey_status commit_output(prediction *self, covey_error *error)
{
    if (writes_standard_output(self))
        return COVEY_OK;
    coordinator_start_span(&self->job->root, PHASE_WRITE);
    TRY(delivery_finish(self, error));
    TRY(prediction_writer_finish(&self->writer, error));
    TRY(destination_commit(&self->job->files, error));
    coordinator_end_span(&self->job->root);
    return COVEY_OK;
}

static covey_status lead_prediction(job_lead *job, void *user, covey_error *error)
{
    prediction *self = user;
    self->job = job;
    const prediction_mode *mode = NULL;
    TRY(check_request(self, &mode, error));
    TRY(read_outline(self, error));
    if (offloads(self)) {
        TRY(claim_output(self, true, error));
        TRY(predict_offloading(self, error));
        return commit_output(self, error);
    }
    TRY(mode_check_memory(self, mode, error));
    bool streams = can_stream(self, mode);
    TRY(claim_output(self, !streams, error));
    TRY(streams ? predict_streaming(self, error) : predict_parked(self, mode, error));
    return commit_output(self, error);
}

static covey_status run_job(prediction *self, const covey_options *options, covey_error *error)
{
    static const shared_function functions[] = {watch_run, delivery_copy_slots, NULL};
    self->passes = (shared_passes){.own = functions, .state = self};
    job_stage stages[3 + MODE_COUNT + 1] = {{&shared_passes_stage, &self->passes},
                                            {&prediction_join_stage, self},
                                            {&probe_stage, NULL}};
    mode_list_stages(self, stages + 3);
    job_plan plan = {self->explains ? "explain" : "predict", stages, lead_prediction, self};
    covey_status status = job_run(self->context, &plan, options, error);
    prediction_release(self);
    return status;
}

covey_status covey_predict(covey_context *context, const char *model_path, const covey_table *table,
                           const covey_options *options, covey_error *error)
{
    prediction self = {.context = context, .model_path = model_path, .table = table};
    return run_job(&self, options, error);
}

covey_status covey_explain(covey_context *context, const char *model_path, const covey_table *table,
                           const covey_options *options, covey_error *error)
{
    prediction self = {
        .context = context, .model_path = model_path, .table = table, .explains = true};
    return run_job(&self, options, error);
}
