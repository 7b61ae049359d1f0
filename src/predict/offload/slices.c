#include "src/predict/offload/slices.h"

#include "src/predict/watching.h"

covey_status slices_park(prediction *job, void (*between)(void *user), void *user,
                         covey_error *error)
{
    TRY(prediction_park(job, between, user, error));
    TRY(watch_parked_rows(job, error));
    TRY(spill_cut(&job->parked, SLICE_ROWS, error));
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
        arena passing = {0};
        chunk slice = {0};
        covey_status status =
            prediction_read_chunk(job, prediction_block(job, i).entries, &passing, &slice, error);
        if (status == COVEY_OK)
            memcpy(cells, slice.cells, slice.rows * slice.width * sizeof *cells);
        arena_release(&passing);
        TRY(status);
        cells += slice.rows * slice.width;
    }
    return COVEY_OK;
}

/* The rows as they are parked, with all their texts. */
static covey_status fetch(const prediction *job, slice_run run, arena *memory, chunk *rows,
                          covey_error *error)
{
    size_t count = slices_rows(job, run), width = job->reading.width,
           kept = job->reading.kept.count;
    double *cells = ARENA_ARRAY(memory, double, count *width);
    const char **texts = ARENA_ARRAY(memory, const char *, count *kept);
    if (memory->failed)
        return NO_MEMORY(error);
    *rows = (chunk){.rows = count, .width = width, .cells = cells, .texts = texts};
    for (size_t i = run.first; i < run.first + run.count; i++) {
        const spill_entry *slice = prediction_block(job, i).entries;
        TRY(spill_read(&job->scratch, slice, CELL_F64, cells, error));
        TRY(spill_read_texts(&job->scratch, slice, kept, memory, texts, error));
        cells += slice->rows * width;
        texts += slice->rows * kept;
    }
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

covey_status slices_to_request(const prediction *job, slice_run run, arena *memory,
                               infer_message *request, covey_error *error)
{
    const schema *features = &job->model->levels[0].features;
    const model_reading *how = &job->reading;
    chunk rows;
    TRY(fetch(job, run, memory, &rows, error));
    *request = (infer_message){.tensors = ARENA_ARRAY(memory, tensor, features->count),
                               .tensor_count = features->count};
    double *cells = ARENA_ARRAY(memory, double, rows.rows);
    buffer data = {0};
    for (size_t f = 0, text = how->users_kept; !memory->failed && f < features->count; f++) {
        const column *feature = &features->columns[f];
        bool has_texts = text < how->kept.count && how->text_features[text] == f;
        tensor_type type = TENSOR_BYTES;
        for (size_t row = 0; row < rows.rows; row++)
            cells[row] = rows.cells[row * rows.width + f];
        data.size = 0;
        if (feature->kind == COLUMN_CATEGORY)
            put_levels(feature, cells, rows.rows, has_texts ? rows.texts + text++ : NULL,
                       how->kept.count, &data);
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
