#include "src/job/results/layout.h"

static parquet_column class_type(const target_encoding *target)
{
    return !target->class_values       ? PARQUET_TEXTS
           : classes_are_whole(target) ? PARQUET_WHOLES
                                       : PARQUET_REALS;
}

static covey_status begin(prediction_writer *writer, uint64_t rows, covey_error *error)
{
    (void)rows;
    TRY(parquet_link_open(&writer->parquet, writer->target->path, writer->target, error));
    buffer request = {0};
    for (size_t k = 0; k < writer->kept.names.count; k++) {
        buffer_put_string(&request, writer->kept.titles[k]);
        buffer_put_u64(&request, PARQUET_TEXTS);
    }
    for (size_t i = 0; i < writer->titles.count; i++) {
        buffer_put_string(&request, writer->titles.items[i]);
        buffer_put_u64(&request, i == 0 && writer->encoder->has_class
                                     ? class_type(&writer->encoder->model->target)
                                     : PARQUET_REALS);
    }
    return parquet_link_ask(&writer->parquet, PARQUET_CREATE, &request, NULL, error);
}

static void end_column(buffer *cells, buffer *request)
{
    buffer_put_sized(request, cells->data, cells->size);
    request->failed |= cells->failed;
    cells->size = 0;
}

static void put_class(const target_encoding *target, size_t index, buffer *cells)
{
    bool is_missing = index == target->class_count;
    const char *label = is_missing ? "" : target->labels[index];
    if (target->class_values)
        buffer_put_f64(cells, is_missing ? NAN : target->class_values[index]);
    else
        buffer_put(cells, label, strlen(label) + 1, 1);
}

static covey_status append(prediction_writer *writer, const buffer *block, covey_error *error)
{
    const prediction_encoder *encoder = writer->encoder;
    const double *numbers = BUFFER_ITEMS(block, double);
    size_t width = encoder->width, rows = BUFFER_COUNT(block, double) / width;
    buffer request = {0}, *cells = &writer->joined;
    buffer_put_u64(&request, rows);
    for (size_t k = 0, count = writer->kept.names.count; k < count; k++) {
        const char *text = (const char *)writer->kept.texts.data;
        for (size_t i = 0; i < rows * count; i++, text += strlen(text) + 1)
            if (i % count == k)
                buffer_put(cells, text, strlen(text) + 1, 1);
        end_column(cells, &request);
    }
    if (encoder->has_class) {
        for (size_t row = 0; row < rows; row++)
            put_class(&encoder->model->target, prediction_class_of(encoder, numbers + row * width),
                      cells);
        end_column(cells, &request);
    }
    for (size_t k = encoder->first_shown; k < width; k++) {
        for (size_t row = 0; row < rows; row++)
            buffer_put_f64(cells, numbers[row * width + k]);
        end_column(cells, &request);
    }
    return parquet_link_ask(&writer->parquet, PARQUET_APPEND, &request, NULL, error);
}

static covey_status finish(prediction_writer *writer, covey_error *error)
{
    return parquet_link_ask(&writer->parquet, PARQUET_FINISH, NULL, NULL, error);
}

const layout_kind parquet_layout_kind = {begin, append, finish};
