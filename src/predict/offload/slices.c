#include "src/predict/offload/slices.h"

#include "ensembles/model_rows.h"

typedef struct {
    parked_slices *slices;
    void (*between)(void *user);
    void *user;
    const char **texts; /* of one slice */
} parking;

/* Of the `total` texts of each row, those from `first` on are the ones that `kept` takes. */
static covey_status park_texts(parking *self, kept_columns *kept, chunk slice, size_t first,
                               size_t total, covey_error *error)
{
    size_t count = kept->names.count;
    for (size_t i = 0; i < slice.rows * count; i++)
        self->texts[i] = slice.texts[i / count * total + first + i % count];
    slice.texts = self->texts;
    return kept_park(kept, &slice, &self->slices->job->parked, error);
}

static covey_status park_chunk(void *user, const chunk *rows, covey_error *error)
{
    parking *self = user;
    prediction *job = self->slices->job;
    size_t users = job->writer.kept.names.count, total = users + self->slices->texts.names.count;
    for (size_t first = 0; first < rows->rows; first += SLICE_ROWS) {
        chunk slice = chunk_slice(rows, first, SLICE_ROWS, total);
        TRY(spill_append(&job->parked, &slice, error));
        TRY(park_texts(self, &job->writer.kept, slice, 0, total, error));
        TRY(park_texts(self, &self->slices->texts, slice, users, total, error));
    }
    self->between(self->user);
    return COVEY_OK;
}

covey_status slices_park(parked_slices *self, void (*between)(void *user), void *user,
                         covey_error *error)
{
    prediction *job = self->job;
    const schema *features = &job->model->levels[0].features;
    read_options reading = job->job->options->reading;
    text_list users = job->writer.kept.names;
    const char **names = ARENA_ARRAY(&job->memory, const char *, users.count + features->count);
    if (!names)
        return NO_MEMORY(error);
    reading.kept = (text_list){names, 0};
    for (size_t i = 0; i < users.count; i++)
        names[reading.kept.count++] = users.items[i];
    for (const column *each = features->columns; each < features->columns + features->count; each++)
        if (each->is_text && !text_list_has(reading.ignore, each->name))
            names[reading.kept.count++] = each->name;
    parking state = {self, between, user,
                     ARENA_ARRAY(&job->memory, const char *, SLICE_ROWS *reading.kept.count)};
    TRY(kept_begin(&self->texts, (text_list){names + users.count, reading.kept.count - users.count},
                   (text_list){0}, false, &(listener){0}, &job->memory, error));
    TRY(prediction_open_scratch(job, error));
    TRY(model_watch_rows(job->model, job->table, &reading, NULL, park_chunk, &state, error));
    return prediction_cut_blocks(job, 1, error);
}

size_t slices_rows(const prediction *job, slice_run run)
{
    size_t rows = 0;
    for (size_t i = run.first; i < run.first + run.count; i++)
        rows += prediction_block(job, i).rows;
    return rows;
}

covey_status slices_read(const prediction *job, slice_run run, arena *memory, chunk *rows,
                         covey_error *error)
{
    *rows = (chunk){.rows = slices_rows(job, run), .width = inference_cell_count(job->model)};
    double *cells = ARENA_ARRAY(memory, double, rows->rows * rows->width);
    if (!cells)
        return NO_MEMORY(error);
    rows->cells = cells;
    for (size_t i = run.first; i < run.first + run.count; i++) {
        block_chunks slice = prediction_block(job, i);
        if (slice.entries->width != rows->width)
            return FILE_CHANGED(job->model_path, error);
        TRY(spill_read(&job->scratch, slice.entries, cells, error));
        cells += slice.rows * rows->width;
    }
    return COVEY_OK;
}

static covey_status fetch(parked_slices *self, slice_run run, arena *memory, chunk *rows,
                          covey_error *error)
{
    const prediction *job = self->job;
    TRY(slices_read(job, run, memory, rows, error));
    size_t text_count = rows->rows * self->texts.names.count;
    const char **texts = ARENA_ARRAY(memory, const char *, text_count);
    if (!texts)
        return NO_MEMORY(error);
    rows->texts = texts;
    TRY(kept_fetch(&self->texts, &job->scratch, run.first, run.count, error));
    const char *next = BUFFER_ITEMS(&self->texts.texts, char);
    for (size_t i = 0; i < text_count; next += strlen(next) + 1)
        texts[i++] = next;
    return COVEY_OK;
}

/* In the narrowest type that holds them exactly, since the link may be slow. */
static tensor_type put_numbers(const double *cells, size_t rows, buffer *data)
{
    cell_type type = cells_narrowest(cells, rows);
    void *room = buffer_extend(data, rows, cell_size(type));
    if (room)
        cells_narrow(cells, rows, type, room);
    return type == CELL_U8 ? TENSOR_UINT8 : type == CELL_F32 ? TENSOR_FP32 : TENSOR_FP64;
}

/* `texts` is NULL unless the column has its own, `stride` apart. */
static void put_levels(const column *feature, const double *cells, size_t rows,
                       const char *const *texts, size_t stride, buffer *data)
{
    for (size_t row = 0; row < rows; row++) {
        const char *text = texts && !isnan(cells[row]) ? texts[row * stride]
                                                       : column_level_text(feature, cells[row]);
        tensor_put_text(data, text, strlen(text));
    }
}

covey_status slices_to_request(parked_slices *self, slice_run run, arena *memory,
                               infer_message *request, covey_error *error)
{
    const schema *features = &self->job->model->levels[0].features;
    text_list worded = self->texts.names;
    chunk rows;
    TRY(fetch(self, run, memory, &rows, error));
    *request = (infer_message){.tensors = ARENA_ARRAY(memory, tensor, features->count),
                               .tensor_count = features->count};
    double *cells = ARENA_ARRAY(memory, double, rows.rows);
    buffer data = {0};
    for (size_t f = 0, text = 0; !memory->failed && f < features->count; f++) {
        const column *feature = &features->columns[f];
        bool has_texts = text < worded.count && worded.items[text] == feature->name;
        tensor_type type = TENSOR_BYTES;
        for (size_t row = 0; row < rows.rows; row++)
            cells[row] = rows.cells[row * rows.width + f];
        data.size = 0;
        if (feature->kind == COLUMN_CATEGORY)
            put_levels(feature, cells, rows.rows, has_texts ? rows.texts + text++ : NULL,
                       worded.count, &data);
        else
            type = put_numbers(cells, rows.rows, &data);
        request->tensors[f] =
            (tensor){feature->name,
                     type,
                     1,
                     {(int64_t)rows.rows},
                     {arena_copy(memory, data.data, data.size, 1), data.size, false},
                     true};
        memory->failed |= data.failed;
    }
    buffer_release(&data);
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

/* Fills `width` numbers in each row of `stride`. */
static bool take_output(const infer_message *response, const char *name, size_t rows, size_t width,
                        size_t stride, double *predictions)
{
    for (const tensor *each = response->tensors; each < response->tensors + response->tensor_count;
         each++) {
        if (strcmp(each->name, name) != 0 || each->type != TENSOR_FP64 ||
            tensor_count(each) != rows * width)
            continue;
        cursor data = each->data;
        for (size_t row = 0; row < rows; row++)
            cursor_copy(&data, predictions + row * stride, width * sizeof *predictions);
        return true;
    }
    return width == 0;
}

covey_status slices_from_response(const covey_model *model, const infer_message *response,
                                  size_t rows, arena *memory, double **predictions,
                                  covey_error *error)
{
    size_t width = inference_width(model);
    *predictions = ARENA_ARRAY(memory, double, rows *width + 1);
    if (!*predictions)
        return NO_MEMORY(error);
    bool is_whole =
        model->target.class_count > 0
            ? take_output(response, OUTPUT_PROBABILITY, rows, width, width, *predictions)
            : take_output(response, OUTPUT_PREDICTION, rows, 1, width, *predictions) &&
                  take_output(response, OUTPUT_QUANTILES, rows, width - 1, width, *predictions + 1);
    return is_whole ? COVEY_OK
                    : BAD_INPUT(error, "its answer lacks the predictions of the %zu rows", rows);
}

void slices_release(parked_slices *self)
{
    kept_release(&self->texts);
}
