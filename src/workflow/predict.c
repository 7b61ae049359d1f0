/* The prediction job: the root parks the rows in a scratch file as the model sees them, ranks
 * predict blocks of them, and the root writes the blocks in order. */
#include "src/base/sizes.h"
#include "src/runtime/pool.h"
#include "src/runtime/queue_policy.h"
#include "src/table/spill.h"
#include "src/workflow/lead.h"
#include "src/workflow/prediction_file.h"

#include <covey/jobs.h>
#include <string.h>

/* A block is a run of chunks. Predictions depend on the chunks alone, so blocks may suit the ranks.
 */
enum { BLOCKS_PER_THREAD = 32, BLOCK_CHUNK_LIMIT = 16, BLOCKS_AHEAD_PER_THREAD = 16 };

typedef struct {
    arena memory;
    covey_model *model;
    prediction_encoder encoder;
    file scratch;

    /* The root's. */
    const char *model_path;
    const covey_table *table;
    job_lead *job;
    spill parked;
    size_t chunks_per_block, block_count, blocks_written;
    buffer *early_blocks; /* those that wait for an earlier one */
    prediction_writer writer;
} prediction;

static covey_status load_model(prediction *self, const char *path, prediction_layout layout,
                               covey_error *error)
{
    TRY(model_read(path, &self->model, error));
    return prediction_encoder_create(self->model, layout, &self->memory, &self->encoder, error);
}

/* Ranks read the model some time after the root, and a training job may replace it meanwhile. */
static uint32_t fingerprint_of(const covey_model *model)
{
    uint32_t sum = archive_checksum(0, &model->temperature, sizeof model->temperature);
    for (size_t i = 0; i < model->target.class_count; i++)
        sum = archive_checksum(sum, model->target.labels[i], strlen(model->target.labels[i]) + 1);
    for (size_t i = 0; i < model->member_count; i++) {
        const model_member *member = &model->members[i];
        sum = archive_checksum(sum, &member->weight, sizeof member->weight);
        sum = archive_checksum(sum, member->fitted.next, member->fitted.left);
    }
    return sum;
}

static covey_status take_briefing(void *state, cursor briefing, buffer *reply, covey_error *error)
{
    (void)reply;
    prediction *self = state;
    if (self->job)
        return COVEY_OK;
    const char *model = cursor_string(&briefing), *scratch = cursor_string(&briefing);
    TRY(file_check_shared(model, error));
    TRY(file_check_shared(scratch, error));
    TRY(load_model(self, model, (prediction_layout)cursor_u64(&briefing), error));
    if (cursor_u64(&briefing) != fingerprint_of(self->model))
        return FAIL(error, COVEY_FAILED, "%s changed during the job. Run it again.", model);
    return file_open(&self->scratch, scratch, error);
}

static covey_status predict_chunks(const prediction *self, const task_call *call, arena *memory,
                                   covey_error *error)
{
    cursor order = call->order;
    size_t count = order.left / sizeof(spill_entry), width = inference_width(self->model);
    const spill_entry *entries = cursor_take(&order, count, sizeof *entries);
    if (entries->width != inference_feature_count(self->model))
        return BAD_INPUT(error, "the model file changed during the job");
    double *cells = ARENA_ARRAY(memory, double, (size_t)entries->rows * entries->width);
    double *predictions = ARENA_ARRAY(memory, double, entries->rows *count *width);
    if (memory->failed)
        return NO_MEMORY(error);
    size_t rows = 0;
    for (const spill_entry *entry = entries; entry < entries + count; entry++) {
        chunk read = {entry->first_row, entry->rows, entry->width, cells};
        TRY(spill_read(&self->scratch, entry, cells, error));
        TRY(inference_predict(self->model, &read, call->control, predictions + rows * width,
                              error));
        rows += entry->rows;
    }
    prediction_encode(&self->encoder, predictions, rows, call->result);
    return COVEY_OK;
}

static covey_status run_block(void *state, const task_call *call, covey_error *error)
{
    arena memory = {0};
    covey_status status = predict_chunks(state, call, &memory, error);
    arena_release(&memory);
    return status;
}

static void order_block(void *user, size_t block, buffer *order)
{
    const prediction *self = user;
    size_t first = block * self->chunks_per_block;
    size_t left = BUFFER_COUNT(&self->parked.entries, spill_entry) - first;
    buffer_put(order, BUFFER_ITEMS(&self->parked.entries, spill_entry) + first,
               size_min(left, self->chunks_per_block), sizeof(spill_entry));
}

static covey_status accept_block(void *user, size_t block, buffer *result, const span *timing,
                                 covey_error *error)
{
    (void)timing;
    prediction *self = user;
    self->early_blocks[block] = buffer_take(result);
    while (self->blocks_written < self->block_count &&
           self->early_blocks[self->blocks_written].size > 0) {
        buffer *next = &self->early_blocks[self->blocks_written++];
        TRY(prediction_writer_append(&self->writer, next, error));
        buffer_release(next);
    }
    listener_progress(self->job->audience, "predicting",
                      (double)self->blocks_written / (double)self->block_count);
    return COVEY_OK;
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

static void brief_ranks(prediction *self)
{
    buffer briefing = {0};
    buffer_put_string(&briefing, path_for_other_ranks(self->model_path, &self->memory));
    buffer_put_string(&briefing, path_for_other_ranks(self->scratch.path, &self->memory));
    buffer_put_u64(&briefing, self->encoder.layout);
    buffer_put_u64(&briefing, fingerprint_of(self->model));
    crew_brief(&self->job->team, &briefing);
    buffer_release(&briefing);
}

static covey_status predict_blocks(prediction *self, covey_error *error)
{
    crew *team = &self->job->team;
    size_t ranks = (size_t)team->context->size;
    size_t threads = ranks * size_max(team->threads_wanted, team->context->cores);
    size_t chunks = BUFFER_COUNT(&self->parked.entries, spill_entry);
    self->chunks_per_block =
        size_clamp(chunks / (threads * BLOCKS_PER_THREAD), 1, BLOCK_CHUNK_LIMIT);
    size_t blocks = divide_up(chunks, self->chunks_per_block);
    self->early_blocks = ARENA_ARRAY(&self->memory, buffer, blocks);
    self->block_count = self->early_blocks ? blocks : 0;

    pool_stage stage = {.phase = PHASE_PREDICT,
                        .task_count = blocks,
                        .queued_ahead = blocks > 4 * threads,
                        .order = order_block,
                        .accept = accept_block,
                        .user = self};
    queue_rules rules = {
        .task_count = blocks, .window = threads * BLOCKS_AHEAD_PER_THREAD, .alike = true};
    TRY(queue_policy_create(rules, ranks, &self->memory, &stage.policy, error));
    brief_ranks(self);
    return pool_run(team, &stage, error);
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
    const char *inputs[] = {self->model_path, source_file(self->table)};
    TRY(destination_claim(&job->files, options, true, (text_list){inputs, COUNT_OF(inputs)},
                          error));
    prediction_layout layout;
    TRY(prediction_layout_for(options->output, options->raw_text, &layout, error));
    TRY(load_model(self, self->model_path, layout, error));
    TRY(park_rows(self, error));
    TRY(prediction_writer_begin(&self->writer, &self->encoder, &job->files.output.partial,
                                self->parked.rows, error));
    TRY(predict_blocks(self, error));
    TRY(lead_report(
        job, json_pack("{sI ss}", "rows", (json_int_t)self->parked.rows, "mode", "data"), error));
    double start = lead_now(job);
    TRY(output_commit(&job->files.output, error));
    crew_record(&job->team, PHASE_WRITE, start);
    return COVEY_OK;
}

covey_status covey_predict(covey_context *context, const char *model_path, const covey_table *table,
                           const covey_options *options, covey_error *error)
{
    prediction self = {.model_path = model_path, .table = table};
    job_plan plan = {"predict", {take_briefing, run_block, &self}, lead_prediction, &self};
    covey_status status = job_run(context, &plan, options, error);
    for (size_t i = 0; i < self.block_count; i++)
        buffer_release(&self.early_blocks[i]);
    spill_release(&self.parked);
    file_release(&self.scratch);
    model_free(self.model);
    arena_release(&self.memory);
    return status;
}
