/* The prediction job, from the options to the finished output. */
#include "src/workflow/inference/modes.h"

#include <covey/jobs.h>
#include <string.h>

static covey_status run_task(void *state, const task_call *call, covey_error *error)
{
    prediction *self = state;
    return self->mode->run(self, call, error);
}

static covey_status park_rows(prediction *self, covey_error *error)
{
    double start = lead_now(self->job);
    const column **wanted = inference_columns(self->model, 0, &self->memory);
    if (!wanted)
        return NO_MEMORY(error);
    TRY(destination_scratch(&self->job->files, ".rows.scratch", &self->scratch, error));
    self->parked.scratch = &self->scratch;
    TRY(source_read_as(self->table, &self->job->options->reading, wanted,
                       inference_feature_count(self->model), spill_append, &self->parked, error));
    crew_record(&self->job->team, PHASE_READ, start);
    return file_publish(&self->scratch, error);
}

static covey_status lead_prediction(job_lead *job, void *user, covey_error *error)
{
    prediction *self = user;
    const covey_options *options = job->options;
    self->job = job;
    if (!self->model_path || !self->table)
        return BAD_INPUT(error, "predicting takes a model file and a table");
    if (!options->output)
        return BAD_INPUT(error, "say where the predictions go, with -o FILE.csv or -o FILE.h5");
    const prediction_mode *mode = NULL;
    if (options->mode && strcmp(options->mode, "auto") != 0)
        TRY(mode_named(options->mode, &mode, error));
    const char *inputs[] = {self->model_path, source_file(self->table)};
    TRY(destination_claim(&job->files, options, true, (text_list){inputs, COUNT_OF(inputs)},
                          error));
    prediction_layout layout;
    TRY(prediction_layout_for(options->output, options->raw_text, &layout, error));
    TRY(model_read_outline(self->model_path, &self->model, error));
    TRY(prediction_encoder_create(self->model, layout, &self->memory, &self->encoder, error));
    self->limit = context_memory_limit(job->team.context, options->memory_limit);
    TRY(mode_check_memory(self, mode, error));
    TRY(park_rows(self, error));
    TRY(prediction_writer_begin(&self->writer, &self->encoder, &job->files.output.partial,
                                self->parked.rows, error));
    if (!mode)
        TRY(mode_choose(self, &mode, error));
    TRY(mode_check_memory(self, mode, error));
    TRY(prediction_enter(self, mode, error));
    double setup_seconds = lead_now(job) - job->team.record.origin;
    if (self->parked.rows > 0)
        TRY(mode->lead(self, error));
    TRY(lead_report(job,
                    json_pack("{sI ss sf}", "rows", (json_int_t)self->parked.rows, "mode",
                              mode->name, "setup_seconds", setup_seconds),
                    error));
    double start = lead_now(job);
    TRY(output_commit(&job->files.output, error));
    crew_record(&job->team, PHASE_WRITE, start);
    return COVEY_OK;
}

covey_status covey_predict(covey_context *context, const char *model_path, const covey_table *table,
                           const covey_options *options, covey_error *error)
{
    prediction self = {.context = context, .model_path = model_path, .table = table};
    job_plan plan = {
        "predict", {prediction_take_briefing, run_task, &self}, lead_prediction, &self};
    covey_status status = job_run(context, &plan, options, error);
    prediction_release(&self);
    return status;
}
