#include "src/train/out_of_fold.h"

#include "src/base/order.h"
#include "src/job/results/prediction_writer.h"
#include "src/train/assemble.h"

#include <inttypes.h>
#include <stdlib.h>

static bool holds_own_rows_out(const training_data *data, const member_list *list)
{
    return member_list_has_folds(list) || data->holding_out == HOLD_OUT_SAMPLED;
}

covey_status out_of_fold_check(const job_lead *job, const training_data *data,
                               const member_list *list, covey_error *error)
{
    if (!job->options->oof)
        return COVEY_OK;
    if (!holds_own_rows_out(data, list))
        return BAD_INPUT(error, "--oof needs rows of %s that are held out, and %s", data->source,
                         job->options->valid ? "--valid holds none out. Drop one of the two."
                         : job->options->folds == 1
                             ? "--folds 1 holds none out. Drop one of the two."
                             : "it has too few for that");
    if (!member_list_has_folds(list))
        listener_note(job->audience,
                      "this job has one hold-out in place of folds, so --oof has predictions for "
                      "%zu of the %" PRIu64 " rows, and blanks for the others",
                      data->hold_out.rows.rows, data->table.rows);
    return COVEY_OK;
}

static size_t sum_width(const training_data *data)
{
    return data->design.posed.goal.width + data->design.target.quantile_count;
}

static covey_status add_member(out_of_fold *self, const training_data *data,
                               const member_list *list, const listed_member *member, size_t rows,
                               arena *memory, covey_error *error)
{
    const float *outputs;
    TRY(assemble_out_of_fold(data, list, member, memory, &outputs, error));
    size_t step = 1 + data->design.target.quantile_count;
    for (size_t i = 0; i < rows * data->design.posed.goal.width; i++)
        self->outputs[i * step + member->output] += member->weight * outputs[i];
    return COVEY_OK;
}

covey_status out_of_fold_gather(out_of_fold *self, const job_lead *job, const training_data *data,
                                const member_list *list, covey_error *error)
{
    if (self->outputs || !(job->options->oof || job->options->oof_receiver) ||
        !holds_own_rows_out(data, list))
        return COVEY_OK;
    if (!member_list_has_folds(list))
        TRY(folds_list_hold_out(&data->design, &data->table, data->source, &self->hold_out, error));
    size_t rows = member_list_has_folds(list) ? data->table.rows : data->hold_out.rows.rows;
    self->outputs = ARENA_ARRAY(&self->memory, double, rows *sum_width(data));
    covey_status status = self->outputs ? COVEY_OK : NO_MEMORY(error);
    for (size_t i = 0; status == COVEY_OK && i < list->member_count; i++) {
        arena memory = {0};
        if (list->members[i].weight > 0)
            status = add_member(self, data, list, &list->members[i], rows, &memory, error);
        arena_release(&memory);
    }
    return status;
}

static int by_shard_and_row(const void *left, const void *right)
{
    const shard_row *a = left, *b = right;
    return a->shard != b->shard ? ORDER(a->shard, b->shard) : ORDER(a->row, b->row);
}

/* NULL for a row that no fit held out. */
static const double *outputs_of(const out_of_fold *self, const training_data *data, uint64_t row)
{
    const row_dealing *plan = &data->table.layout.plan;
    shard_row wanted = dealing_destination(plan, row);
    if (self->hold_out.size > 0) {
        const shard_row *all = BUFFER_ITEMS(&self->hold_out, shard_row);
        const shard_row *found = bsearch(&wanted, all, BUFFER_COUNT(&self->hold_out, shard_row),
                                         sizeof wanted, by_shard_and_row);
        return found ? self->outputs + (size_t)(found - all) * sum_width(data) : NULL;
    }
    if (training_data_view_shard(data, wanted.shard).folds.fold[wanted.row] == NEVER_HELD_OUT)
        return NULL;
    return self->outputs + (dealing_shard_start(plan, wanted.shard) + wanted.row) * sum_width(data);
}

typedef struct {
    const covey_options *options;
    const covey_model *model;
    prediction_encoder encoder;
    prediction_writer writer; /* has no encoder unless there is a file */
    buffer predictions, block;
} delivery;

static covey_status pass_on(delivery *out, covey_error *error)
{
    const double *predictions = BUFFER_ITEMS(&out->predictions, double);
    size_t width = inference_width(out->model),
           rows = BUFFER_COUNT(&out->predictions, double) / width;
    out->predictions.size = out->block.size = 0;
    if (rows > 0 && out->options->oof_receiver)
        out->options->oof_receiver(out->options->oof_user, predictions, rows, width);
    if (rows == 0 || !out->writer.encoder)
        return COVEY_OK;
    prediction_encode(&out->encoder, predictions, rows, &out->block);
    TRY(buffer_status(&out->block, error));
    return prediction_writer_append(&out->writer, &out->block, error);
}

static covey_status put_row(delivery *out, const double *outputs, covey_error *error)
{
    size_t width = inference_width(out->model);
    double *predicted = buffer_extend(&out->predictions, width, sizeof *predicted);
    if (!predicted)
        return NO_MEMORY(error);
    for (size_t k = 0, sums = inference_sum_width(out->model); k < width; k++)
        predicted[k] = outputs && k + sums >= width ? outputs[k + sums - width] : NAN;
    if (outputs)
        inference_finish_row(out->model, predicted);
    return BUFFER_COUNT(&out->predictions, double) >= CHUNK_CELLS ? pass_on(out, error) : COVEY_OK;
}

static covey_status open_file(delivery *out, const job_lead *job, const prepared_table *table,
                              arena *memory, covey_error *error)
{
    prediction_layout layout;
    uint64_t rows = table->rows;
    for (size_t i = 0; i < table->gaps.count; i++)
        rows += table->gaps.items[i].rows;
    TRY(prediction_layout_for(job->options->oof, job->options->raw_text, &layout, error));
    TRY(prediction_encoder_create(out->model, layout, CONTENT_OUT_OF_FOLD, memory, &out->encoder,
                                  error));
    TRY(prediction_writer_create(&out->writer, &out->encoder, &job->files.oof.partial,
                                 (text_list){0}, job->audience, error));
    return prediction_writer_begin(&out->writer, rows, error);
}

/* Rows of the source that were skipped get blanks, so that all line up as predictions do. */
static covey_status deliver(out_of_fold *self, delivery *out, const job_lead *job,
                            const training_data *data, covey_error *error)
{
    const prepared_table *table = &data->table;
    if (job->options->oof)
        TRY(open_file(out, job, table, &self->memory, error));
    for (uint64_t row = 0, gap = 0; row <= table->rows; row++) {
        for (; gap < table->gaps.count && table->gaps.items[gap].before_row == row; gap++)
            for (uint64_t i = 0; i < table->gaps.items[gap].rows; i++)
                TRY(put_row(out, NULL, error));
        if (row < table->rows)
            TRY(put_row(out, outputs_of(self, data, row), error));
    }
    TRY(pass_on(out, error));
    return job->options->oof ? prediction_writer_finish(&out->writer, error) : COVEY_OK;
}

covey_status out_of_fold_deliver(out_of_fold *self, const job_lead *job, const training_data *data,
                                 const covey_model *model, covey_error *error)
{
    delivery out = {.options = job->options, .model = model};
    covey_status status = self->outputs ? deliver(self, &out, job, data, error) : COVEY_OK;
    prediction_writer_release(&out.writer);
    buffer_release(&out.predictions);
    buffer_release(&out.block);
    return status;
}

void out_of_fold_release(out_of_fold *self)
{
    buffer_release(&self->hold_out);
    arena_release(&self->memory);
}
