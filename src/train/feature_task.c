#include "src/train/feature_task.h"

#include "ensembles/features/cross_fit.h"
#include "ensembles/features/screening.h"
#include "ensembles/features/terms.h"
#include "src/base/random.h"
#include "src/table/bin_fit.h"

enum { SCREENING, MAKING };

/* A recipe learns from a sample of larger tables, which bounds its memory and the model's size. */
enum { LESSON_ROWS = 1 << 20, LESSON_TEXT_BYTES = 1 << 24 };

/* For a row of a lesson, with its group in every table; and for each byte of its text. */
enum { LESSON_ROW_BYTES = 160, TERM_BYTES = 24 };

enum { BINNED_ROWS = 1 << 15, WRITTEN_ROWS = 1 << 14 };

void feature_order_screening(size_t fold, double seconds, buffer *order)
{
    buffer_put_u64(order, SCREENING);
    buffer_put_u64(order, fold);
    buffer_put_f64(order, seconds);
}

void feature_order_making(const feature_recipe *recipe, uint64_t offset, const bool *folds,
                          size_t fold_count, buffer *order)
{
    buffer_put_u64(order, MAKING);
    buffer_put_u64(order, offset);
    buffer_put_sized(order, folds, fold_count);
    recipe_write(recipe, order);
}

typedef struct {
    training_data *data;
    const task_call *call;
    arena memory;
    size_t admitted_bytes;
} feature_task;

static covey_status pass_gate(feature_task *task, size_t bytes, covey_error *error)
{
    TRY(fit_gate_enter(&task->data->gate, bytes, task->call->control, &(size_t){1}, error));
    task->admitted_bytes = bytes;
    return COVEY_OK;
}

/* The design's features as this table has them. */
static schema stored_features(feature_task *task, const prepared_table *table)
{
    const training_design *design = &task->data->design;
    size_t count = table->columns.count > 0 ? design->posed.features.count : 0;
    column *columns = ARENA_ARRAY(&task->memory, column, count);
    for (size_t f = 0; columns && f < count; f++)
        columns[f] = table->columns.columns[design->position[f]];
    return (schema){columns, count};
}

/* Shards are dealt to be alike, so the first ones that suffice will do. */
static covey_status sample_shard(feature_task *task, size_t index, size_t fold, arena *passing,
                                 screening_request *request, size_t *filled, covey_error *error)
{
    training_shard shard;
    fold_rows split;
    TRY(training_data_borrow_shard(task->data, index, &shard, error));
    TRY(folds_split(&shard.folds, &shard.labels, fold, passing, &split, error));
    uint32_t *rows = (uint32_t *)split.training;
    size_t count = size_min(split.training_count, request->sample.rows.rows - *filled);
    random_stream random = {random_derive(request->seed, index)};
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)request->units)[*filled + i] =
            shard.marks[random_draw(&random, rows, split.training_count, i)];
    TRY(labels_copy(&shard.rows, rows, count, &request->sample, *filled, error));
    *filled += count;
    return COVEY_OK;
}

static covey_status screen_fold(feature_task *task, cursor order, covey_error *error)
{
    training_data *data = task->data;
    const problem *posed = &data->design.posed;
    size_t fold = cursor_u64(&order), filled = 0;
    size_t rows = size_min(screening_rows(posed), data->design.rows);
    double seconds = cursor_f64(&order);
    task->call->control->deadline = isinf(seconds) ? 0 : clock_now() + seconds;
    TRY(pass_gate(task, screening_bytes(posed, rows), error));
    schema stored = stored_features(task, &data->table);
    bool *is_dropped = ARENA_ARRAY(&task->memory, bool, posed->features.count);
    screening_request request = {.posed = posed,
                                 .stored = &stored,
                                 .units = ARENA_ARRAY(&task->memory, uint64_t, rows),
                                 .seed = random_derive(data->design.seed, fold),
                                 .control = task->call->control};
    training_shard first = training_data_view_shard(data, 0);
    TRY(labels_make_room(&first.rows, rows, &task->memory, &request.sample, error));
    for (size_t index = 0; index < data->table.shard_count && filled < rows; index++) {
        arena passing = {0};
        covey_status status = sample_shard(task, index, fold, &passing, &request, &filled, error);
        arena_release(&passing);
        training_data_drop_pages(data);
        TRY(status);
    }
    request.sample.rows.rows = filled;
    buffer found = {0};
    covey_status status = screening_run(&request, &found, is_dropped, error);
    buffer_put_sized(task->call->result, is_dropped, posed->features.count);
    for (size_t i = 0; i < BUFFER_COUNT(&found, feature_recipe); i++)
        recipe_write(BUFFER_ITEMS(&found, feature_recipe) + i, task->call->result);
    buffer_release(&found);
    return status;
}

typedef struct {
    feature_task *task;
    const file *values;
    uint64_t offset;
    feature_recipe recipe;
    size_t width;
    schema stored, stored_hold_out;

    double share; /* of the usable rows that are in the lesson */
    lesson_rows lesson;
    uint16_t *lesson_folds;
    cross_fit fit;
    const shard_row *origins; /* of a hold-out that was sampled from the table, where they matter */

    float *written;  /* WRITTEN_ROWS of each feature */
    double *sampled; /* BINNED_ROWS likewise, for their bins */
    size_t sampled_count, sampling_step;
} making;

static bool is_drawn(const making *self, size_t shard, size_t row)
{
    return self->share >= 1 || random_fraction(random_derive(shard, row)) < self->share;
}

static bool is_in_lesson(const making *self, const training_shard *shard, size_t index, size_t row)
{
    return shard->labels.weights[row] > 0 && is_drawn(self, index, row);
}

static covey_status gather_lesson(making *self, covey_error *error)
{
    training_data *data = self->task->data;
    arena *memory = &self->task->memory;
    const column *first = &self->stored.columns[self->recipe.sources[0].feature];
    double text_bytes = self->recipe.kind->reads_text ? wordiness_of(first).bytes + 2 : 0;
    double most = fmin(LESSON_ROWS, LESSON_TEXT_BYTES / fmax(text_bytes, 1));
    self->share = self->recipe.kind->study ? most / (double)data->design.rows : 0;
    size_t capacity = self->share > 0 ? size_min((size_t)(1.05 * most), data->design.rows) : 0;
    TRY(pass_gate(self->task, capacity * (LESSON_ROW_BYTES + (size_t)(TERM_BYTES * text_bytes)),
                  error));
    self->lesson = lesson_rows_make(data->design.posed.goal, capacity, memory);
    self->lesson_folds = ARENA_ARRAY(memory, uint16_t, capacity);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t index = 0; capacity > 0 && index < data->table.shard_count; index++) {
        training_shard shard;
        TRY(training_data_borrow_shard(data, index, &shard, error));
        for (size_t row = 0; row < shard.labels.rows && self->lesson.lesson.count < capacity;
             row++) {
            if (!is_in_lesson(self, &shard, index, row))
                continue;
            self->lesson_folds[self->lesson.lesson.count] = shard.folds.fold[row];
            lesson_rows_add(&self->lesson,
                            source_row_of(&self->recipe, &self->stored, &shard.rows.rows, row),
                            shard.labels.targets[row], shard.labels.weights[row], shard.marks[row]);
        }
        training_data_drop_pages(data);
    }
    lesson_rows_finish(&self->lesson);
    return COVEY_OK;
}

/* Held-out rows that are in the lesson must no more count themselves than the others. */
static covey_status find_origins(making *self, covey_error *error)
{
    training_data *data = self->task->data;
    if (data->holding_out != HOLD_OUT_SAMPLED || !self->recipe.kind->learn_without_self)
        return COVEY_OK;
    buffer chosen = {0};
    covey_status status =
        folds_list_hold_out(&data->design, &data->table, data->source, &chosen, error);
    self->origins = arena_copy(&self->task->memory, chosen.data, chosen.size, 1);
    buffer_release(&chosen);
    TRY(status);
    return self->origins ? COVEY_OK : NO_MEMORY(error);
}

/* Rows of a shard, or with no `shard` of the shared hold-out. */
typedef struct {
    const training_shard *shard;
    size_t index, fold;
    bool is_sampled;
} value_run;

static const key_table *table_for(const making *self, value_run run, size_t row)
{
    bool takes_targets = self->recipe.kind->parts > 0;
    if (!run.shard && self->origins)
        return cross_fit_table(&self->fit, 0,
                               is_drawn(self, self->origins[row].shard, self->origins[row].row));
    if (!run.shard)
        return &self->fit.whole;
    if (takes_targets && run.shard->folds.fold[row] == run.fold)
        return &self->fit.whole;
    return cross_fit_table(&self->fit, run.shard->marks[row],
                           is_in_lesson(self, run.shard, run.index, row));
}

static covey_status write_values(making *self, value_run run, covey_error *error)
{
    const training_data *data = self->task->data;
    const value_layout *layout = &data->generated.layout;
    const frame *rows = run.shard ? &run.shard->rows.rows : &data->hold_out.rows;
    const schema *stored = run.shard ? &self->stored : &self->stored_hold_out;
    for (size_t first = 0; first < rows->rows; first += WRITTEN_ROWS) {
        size_t count = size_min(WRITTEN_ROWS, rows->rows - first);
        for (size_t i = 0, row = first; i < count; i++, row++) {
            float features[GENERATED_WIDTH_LIMIT];
            source_row cells = source_row_of(&self->recipe, stored, rows, row);
            if (!self->recipe.kind->apply(&self->recipe, table_for(self, run, row), &cells,
                                          features))
                return NO_MEMORY(error);
            bool is_sampled = run.is_sampled && self->sampled_count < BINNED_ROWS &&
                              random_derive(run.index, row) % self->sampling_step == 0;
            for (size_t k = 0; k < self->width; k++) {
                self->written[k * WRITTEN_ROWS + i] = features[k];
                if (is_sampled)
                    self->sampled[k * BINNED_ROWS + self->sampled_count] = features[k];
            }
            self->sampled_count += is_sampled;
        }
        uint64_t start = self->offset + (run.index * layout->shard_rows + first) * sizeof(float);
        for (size_t k = 0; k < self->width; k++)
            TRY(file_write(self->values,
                           start +
                               value_layout_offset(layout, &self->recipe, self->width, run.fold, k),
                           self->written + k * WRITTEN_ROWS, count * sizeof(float), error));
        TRY(control_check(self->task->call->control, error));
    }
    return COVEY_OK;
}

static covey_status write_fold(making *self, size_t fold, covey_error *error)
{
    training_data *data = self->task->data;
    bool is_first = self->sampled_count == 0;
    TRY(cross_fit_learn(&self->fit, self->recipe.kind->parts > 0 ? self->lesson_folds : NULL, fold,
                        false, self->task->call->control, error));
    for (size_t index = 0; index < data->table.shard_count; index++) {
        training_shard shard;
        TRY(training_data_borrow_shard(data, index, &shard, error));
        TRY(write_values(self, (value_run){&shard, index, fold, is_first}, error));
        training_data_drop_pages(data);
    }
    return write_values(self, (value_run){NULL, data->table.shard_count, fold, false}, error);
}

/* An edge lies at the last value of its bin. The model's values differ a little from those of any
 * fold, and must go to the nearer bin. */
static void centre_edges(column *made, const column_sample *sample)
{
    double *edges = (double *)made->edges, next[EDGE_LIMIT];
    for (size_t e = 0; e < made->edge_count; e++)
        next[e] = INFINITY;
    for (size_t i = 0; i < sample->count; i++) {
        size_t below = count_below(edges, made->edge_count, sample->cells[i]);
        if (below > 0)
            next[below - 1] = fmin(next[below - 1], sample->cells[i]);
    }
    for (size_t e = 0; e < made->edge_count; e++)
        edges[e] = isfinite(next[e]) ? (edges[e] + next[e]) / 2 : edges[e];
}

static covey_status put_entry(making *self, covey_error *error)
{
    column made[GENERATED_WIDTH_LIMIT];
    for (size_t k = 0; k < self->width; k++) {
        column_sample sample = {self->sampled + k * BINNED_ROWS, self->sampled_count, 1, NAN, NAN};
        made[k] = (column){.name = recipe_name(&self->recipe), .kind = COLUMN_NUMBER};
        for (size_t i = 0; i < sample.count; i++)
            made[k].missing_count += isnan(sample.cells[i]) != 0;
        TRY(column_fit_bins(&made[k], &sample, &self->task->memory, error));
        centre_edges(&made[k], &sample);
    }
    TRY(cross_fit_learn(&self->fit, NULL, 0, true, self->task->call->control, error));
    feature_set_put(&self->recipe, &(schema){made, self->width}, &self->fit.whole,
                    self->task->call->result);
    return COVEY_OK;
}

static covey_status make_recipe(feature_task *task, const file *values, cursor order,
                                covey_error *error)
{
    training_data *data = task->data;
    making self = {.task = task, .values = values, .offset = cursor_u64(&order)};
    cursor folds = cursor_sized(&order);
    if (!recipe_read(&order, &data->design.posed.features, &self.recipe))
        return FAIL(error, COVEY_FAILED, "a generated feature does not fit the table");
    self.width = recipe_width(&self.recipe, data->design.posed.goal);
    self.stored = stored_features(task, &data->table);
    self.stored_hold_out = stored_features(task, &data->hold_out_table);
    self.written = ARENA_ARRAY(&task->memory, float, self.width *WRITTEN_ROWS);
    self.sampled = ARENA_ARRAY(&task->memory, double, self.width *BINNED_ROWS);
    self.sampling_step = divide_up(data->table.rows, BINNED_ROWS);
    if (task->memory.failed)
        return NO_MEMORY(error);
    TRY(gather_lesson(&self, error));
    TRY(find_origins(&self, error));
    TRY(cross_fit_begin(&self.fit, &self.recipe, &self.lesson, &task->memory, error));
    bool differs_by_fold = self.recipe.kind->parts > 0;
    for (size_t fold = 0; fold < (differs_by_fold ? folds.left : 1); fold++)
        if (!differs_by_fold || folds.next[fold])
            TRY(write_fold(&self, fold, error));
    TRY(file_publish(values, error));
    return put_entry(&self, error);
}

covey_status feature_task_run(training_data *data, const file *values, const task_call *call,
                              covey_error *error)
{
    feature_task task = {.data = data, .call = call};
    cursor order = call->order;
    covey_status status = cursor_u64(&order) == SCREENING
                              ? screen_fold(&task, order, error)
                              : make_recipe(&task, values, order, error);
    arena_release(&task.memory);
    fit_gate_leave(&data->gate, task.admitted_bytes, 1);
    TRY(status);
    return buffer_status(call->result, error);
}
