/* The datasets are the kept columns, then the writer's own, and their offsets say where the next
 * block goes. */
#include "src/job/results/layout.h"

enum { PADDED_AT_ONCE = 1 << 20 };

static const archive_format predictions_format = {"predictions", 1};

/* With one more item than there are classes, for a row that has none. */
static archive_array class_items(const prediction_encoder *encoder, arena *memory)
{
    const target_encoding *target = &encoder->model->target;
    size_t count = target->class_count;
    archive_array array = {.name = "classes", .type = ITEM_TEXT, .text_size = 1, .shape = {count}};
    if (target->class_values)
        array.type = classes_are_whole(target) && encoder->content != CONTENT_OUT_OF_FOLD
                         ? ITEM_I64
                         : ITEM_F64;
    for (size_t i = 0; array.type == ITEM_TEXT && i < count; i++)
        array.text_size = size_max(array.text_size, strlen(target->labels[i]));
    void *items = arena_alloc(memory, count + 1, archive_item_size(&array));
    for (size_t i = 0; items && i <= count; i++) {
        if (array.type == ITEM_F64)
            ((double *)items)[i] = i < count ? target->class_values[i] : NAN;
        else if (array.type == ITEM_I64 && i < count)
            ((int64_t *)items)[i] = (int64_t)target->class_values[i];
        else if (i < count)
            stpncpy((char *)items + i * array.text_size, target->labels[i], array.text_size);
    }
    array.data = items;
    return array;
}

static covey_status begin(prediction_writer *writer, uint64_t rows, covey_error *error)
{
    const prediction_encoder *encoder = writer->encoder;
    size_t kept = writer->kept.names.count, count = writer->titles.count;
    writer->classes = class_items(encoder, &writer->memory);
    writer->datasets = ARENA_ARRAY(&writer->memory, archive_array, kept + count);
    if (writer->memory.failed)
        return NO_MEMORY(error);
    for (size_t k = 0; k < kept; k++)
        writer->datasets[k] =
            (archive_array){.name = writer->kept.titles[k],
                            .type = ITEM_TEXT,
                            .text_size = rows > 0 ? size_max(writer->kept.widths[k], 1) : 1,
                            .shape = {rows}};
    archive_array *own = writer->datasets + kept;
    for (size_t i = 0; i < count; i++)
        own[i] =
            (archive_array){.name = writer->titles.items[i], .type = ITEM_F64, .shape = {rows}};
    if (encoder->has_class) {
        own[0].type = writer->classes.type;
        own[0].text_size = writer->classes.text_size;
    }
    if (hdf5_has_probabilities(encoder)) {
        own[1] = (archive_array){.name = "probability",
                                 .type = ITEM_F64,
                                 .dimensions = 2,
                                 .shape = {rows, encoder->width}};
        own[2] = writer->classes;
        count = 3;
    }
    return archive_write(writer->target, &predictions_format, NULL, writer->datasets, kept + count,
                         error);
}

static covey_status extend(const prediction_writer *writer, archive_array *dataset,
                           const buffer *items, covey_error *error)
{
    TRY(buffer_status(items, error));
    dataset->offset += items->size;
    return file_write(writer->target, dataset->offset - items->size, items->data, items->size,
                      error);
}

static covey_status flush(prediction_writer *writer, archive_array *dataset, covey_error *error)
{
    TRY(extend(writer, dataset, &writer->joined, error));
    writer->joined.size = 0;
    return COVEY_OK;
}

static covey_status append_kept(prediction_writer *writer, size_t index, size_t rows,
                                covey_error *error)
{
    archive_array *dataset = &writer->datasets[index];
    const char *text = (const char *)writer->kept.texts.data;
    size_t size = dataset->text_size, count = writer->kept.names.count;
    for (size_t i = 0; i < rows * count; i++, text += strlen(text) + 1) {
        char *item = i % count == index ? buffer_extend(&writer->joined, size, 1) : NULL;
        if (item)
            stpncpy(item, text, size); /* pads with zeros */
        if (writer->joined.size >= PADDED_AT_ONCE)
            TRY(flush(writer, dataset, error));
    }
    return flush(writer, dataset, error);
}

static covey_status append(prediction_writer *writer, const buffer *block, covey_error *error)
{
    const prediction_encoder *encoder = writer->encoder;
    const double *numbers = BUFFER_ITEMS(block, double);
    size_t width = encoder->width, rows = BUFFER_COUNT(block, double) / width;
    for (size_t k = 0; k < writer->kept.names.count; k++)
        TRY(append_kept(writer, k, rows, error));
    archive_array *dataset = writer->datasets + writer->kept.names.count;
    if (encoder->has_class) {
        size_t size = archive_item_size(&writer->classes);
        for (size_t row = 0; row < rows; row++)
            buffer_put(&writer->joined,
                       (const char *)writer->classes.data +
                           prediction_class_of(encoder, numbers + row * width) * size,
                       1, size);
        TRY(flush(writer, dataset++, error));
    }
    if (hdf5_has_probabilities(encoder))
        return extend(writer, dataset, block, error);
    for (size_t k = encoder->first_shown; k < width; k++) {
        for (size_t row = 0; row < rows; row++)
            buffer_put_f64(&writer->joined, numbers[row * width + k]);
        TRY(flush(writer, dataset++, error));
    }
    return COVEY_OK;
}

const layout_kind hdf5_layout_kind = {begin, append, NULL};
