#include "src/train/update/trial.h"

#include "ensembles/drift.h"
#include "ensembles/explain/reference.h"
#include "ensembles/inference.h"
#include "ensembles/model_join.h"
#include "src/train/assemble.h"

/* More would take time, and hardly change a weight. */
enum { TRIAL_ROWS = 1 << 14 };

/* A row of the trial. */
typedef struct {
    size_t shard; /* or ALL_SHARDS, for the shared hold-out */
    size_t row;
    size_t place; /* among the outputs of assemble_out_of_fold() */
} trial_row;

typedef struct {
    const model_update *update;
    const training_data *data;
    update_trial *trial;
    arena scratch;
    buffer rows;
} trial_maker;

static bool is_new(const trial_maker *self, shard_row origin)
{
    const training_data *data = self->data;
    return self->update->kind == UPDATE_ALONE ||
           stretch_has(data->design.new_rows,
                       prepared_input_row(&data->table, origin.shard, origin.row));
}

static void list_folded_rows(trial_maker *self)
{
    for (uint32_t index = 0, place = 0; index < self->data->table.shard_count; index++) {
        training_shard shard = training_data_view_shard(self->data, index);
        for (uint32_t row = 0; row < shard.labels.rows; row++, place++)
            if (shard.labels.weights[row] > 0 && is_new(self, (shard_row){index, row}))
                buffer_put(&self->rows, &(trial_row){index, row, place}, 1, sizeof(trial_row));
    }
}

static covey_status list_held_out_rows(trial_maker *self, covey_error *error)
{
    const training_data *data = self->data;
    buffer origins = {0};
    covey_status status =
        data->holding_out == HOLD_OUT_SAMPLED
            ? folds_list_hold_out(&data->design, &data->table, data->source, &origins, error)
            : COVEY_OK;
    for (size_t row = 0; status == COVEY_OK && row < data->hold_out.rows.rows; row++)
        if (origins.size == 0 || is_new(self, BUFFER_ITEMS(&origins, shard_row)[row]))
            buffer_put(&self->rows, &(trial_row){ALL_SHARDS, row, row}, 1, sizeof(trial_row));
    buffer_release(&origins);
    return status;
}

static covey_status begin(trial_maker *self, const member_list *list, covey_error *error)
{
    if (member_list_has_folds(list))
        list_folded_rows(self);
    else
        TRY(list_held_out_rows(self, error));
    TRY(buffer_status(&self->rows, error));
    update_trial *trial = self->trial;
    trial_row *rows = BUFFER_ITEMS(&self->rows, trial_row);
    size_t count = BUFFER_COUNT(&self->rows, trial_row),
           width = self->data->design.posed.goal.width;
    trial->rows = size_min(count, TRIAL_ROWS);
    for (size_t i = 0; i < trial->rows; i++)
        rows[i] = rows[i * count / trial->rows];
    trial->targets = ARENA_ARRAY(&trial->memory, float, trial->rows);
    trial->weights = ARENA_ARRAY(&trial->memory, float, trial->rows);
    for (size_t output = 0; output <= self->data->design.target.quantile_count; output++) {
        trial->earlier[output] = ARENA_ARRAY(&trial->memory, float, trial->rows *width);
        trial->added[output] = ARENA_ARRAY(&trial->memory, float, trial->rows *width);
    }
    return trial->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

static covey_status add_member(trial_maker *self, const member_list *list,
                               const listed_member *member, covey_error *error)
{
    size_t width = self->data->design.posed.goal.width;
    arena passing = {0};
    const float *outputs;
    covey_status status = assemble_out_of_fold(self->data, list, member, &passing, &outputs, error);
    const trial_row *rows = BUFFER_ITEMS(&self->rows, trial_row);
    for (size_t i = 0; status == COVEY_OK && rows && i < self->trial->rows; i++)
        for (size_t k = 0; k < width; k++)
            self->trial->added[member->output][i * width + k] +=
                (float)member->weight * outputs[rows[i].place * width + k];
    arena_release(&passing);
    return status;
}

/* The features are the table's first columns, in the earlier model's order. */
static bool read_row(trial_maker *self, size_t index, const char **texts, double *cells)
{
    const training_data *data = self->data;
    const feature_set *set = &self->update->earlier->generated;
    trial_row at = BUFFER_ITEMS(&self->rows, trial_row)[index];
    labelled_frame source =
        at.shard == ALL_SHARDS ? data->hold_out : training_data_view_shard(data, at.shard).rows;
    const column *stored =
        (at.shard == ALL_SHARDS ? &data->hold_out_table : &data->table)->columns.columns;
    self->trial->targets[index] = source.targets[at.row];
    self->trial->weights[index] = source.weights[at.row];
    frame_row_values(&source.rows, at.row, cells);
    for (size_t f = 0; f < set->own_count; f++) {
        texts[f] = stored[f].is_text ? column_level_text(&stored[f], cells[f]) : NULL;
        if (stored[f].kind == COLUMN_CATEGORY &&
            cells[f] >= (double)set->columns.columns[f].level_count)
            cells[f] = UNSEEN_LEVEL;
    }
    return feature_set_extend(set, texts, cells);
}

/* The earlier members have no say on classes that they never saw, as in the joined model. */
static void put_classes(const target_encoding *earlier, const uint32_t *places,
                        const double *predicted, size_t width, const float *added, float *outputs)
{
    if (width == 1) {
        *outputs = (float)predicted[1];
        return;
    }
    double known = 0;
    for (size_t k = 0; k < earlier->class_count; k++)
        known += added[places[k]];
    memcpy(outputs, added, width * sizeof *outputs);
    for (size_t k = 0; k < earlier->class_count; k++)
        outputs[places[k]] = (float)(known * predicted[k]);
}

static covey_status run_earlier(trial_maker *self, covey_error *error)
{
    const covey_model *earlier = self->update->earlier;
    const target_encoding *target = &earlier->target;
    update_trial *trial = self->trial;
    size_t cell_count = inference_cell_count(earlier), width = self->data->design.posed.goal.width;
    const uint32_t *places = map_classes(target, &self->data->design.target, &self->scratch);
    const char **texts =
        ARENA_ARRAY(&self->scratch, const char *, inference_feature_count(earlier));
    double *cells = ARENA_ARRAY(&self->scratch, double, CHUNK_ROW_MULTIPLE *cell_count);
    double *predictions =
        ARENA_ARRAY(&self->scratch, double, CHUNK_ROW_MULTIPLE *inference_width(earlier));
    drift_tally met = drift_tally_make(earlier, &self->scratch);
    if (self->scratch.failed)
        return NO_MEMORY(error);
    for (size_t first = 0; first < trial->rows; first += CHUNK_ROW_MULTIPLE) {
        chunk block = {.rows = size_min(CHUNK_ROW_MULTIPLE, trial->rows - first),
                       .width = cell_count,
                       .cells = cells};
        TRY(stop_check(&self->update->options.reading.stop, error));
        for (size_t r = 0; r < block.rows; r++)
            if (!read_row(self, first + r, texts, cells + r * cell_count))
                return NO_MEMORY(error);
        drift_tally_add(&met, &block);
        TRY(inference_predict(earlier, &block, NULL, predictions, error));
        for (size_t row = first; row < first + block.rows; row++) {
            const double *predicted = predictions + (row - first) * inference_width(earlier);
            if (target->class_count > 0)
                put_classes(target, places, predicted, width, trial->added[0] + row * width,
                            trial->earlier[0] + row * width);
            for (size_t k = 0; target->class_count == 0 && k <= target->quantile_count; k++)
                trial->earlier[k][row] = (float)((predicted[k] - target->mean) / target->deviation);
        }
    }
    drift_report(earlier, &met, "the new rows", &self->update->options.reading.audience);
    return COVEY_OK;
}

covey_status trial_run(const model_update *update, const training_data *data,
                       const member_list *list, update_trial *trial, covey_error *error)
{
    trial_maker self = {.update = update, .data = data, .trial = trial};
    covey_status status = begin(&self, list, error);
    for (size_t i = 0; status == COVEY_OK && trial->rows > 0 && i < list->member_count; i++)
        if (list->members[i].weight > 0)
            status = add_member(&self, list, &list->members[i], error);
    if (status == COVEY_OK)
        status = run_earlier(&self, error);
    training_data_drop_pages(data);
    buffer_release(&self.rows);
    arena_release(&self.scratch);
    return status;
}

static covey_status predict_reference(const covey_model *model, const covey_model *lender,
                                      arena *memory, double **predictions, covey_error *error)
{
    chunk block = {.rows = lender->reference.rows, .width = inference_cell_count(model)};
    double *cells = ARENA_ARRAY(memory, double, block.rows *block.width);
    const char **no_texts = ARENA_ARRAY(memory, const char *, inference_feature_count(model));
    *predictions = ARENA_ARRAY(memory, double, block.rows *inference_width(model));
    for (size_t r = 0; r < block.rows; r++)
        if (memory->failed ||
            !reference_borrow_row(model, lender, r, no_texts, cells + r * block.width))
            return NO_MEMORY(error);
    block.cells = cells;
    return inference_predict(model, &block, NULL, *predictions, error);
}

covey_status trial_extrapolation(update_trial *trial, const covey_model *earlier,
                                 const covey_model *added, double *ratio, covey_error *error)
{
    const target_encoding *target = &added->target;
    size_t rows = earlier->reference.rows, width = target->goal.width;
    *ratio = 1;
    if (rows == 0 || trial->rows == 0)
        return COVEY_OK;
    double *first, *second, there = 0, here = 0;
    TRY(predict_reference(earlier, earlier, &trial->memory, &first, error));
    TRY(predict_reference(added, earlier, &trial->memory, &second, error));
    double unit = target->class_count > 0 ? 1 : target->deviation;
    for (size_t r = 0; r < rows; r++) /* one of two probabilities says as much as both */
        for (size_t i = r * inference_width(added), end = i + width; i < end; i++)
            there += pow((first[i] - second[i]) / unit, 2) / (double)rows;
    for (size_t i = 0; i < trial->rows * width; i++)
        here += pow(trial->earlier[0][i] - trial->added[0][i], 2) / (double)trial->rows;
    *ratio = here > 0 ? there / here : 1;
    return COVEY_OK;
}
