#include "src/predict/prediction_file.h"

#include "src/base/sizes.h"
#include "src/base/text.h"
#include "src/predict/csv_field.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const char *const foreign_endings[] = {".tsv",  ".gz",  ".bz2", ".xz",   ".zst",    ".zip",
                                              ".json", ".npy", ".xls", ".xlsx", ".parquet"};

covey_status prediction_layout_for(const char *path, bool raw_text, prediction_layout *layout,
                                   covey_error *error)
{
    const char *dot = strrchr(path, '.'), *ending = dot ? dot : "";
    for (size_t i = 0; i < COUNT_OF(foreign_endings); i++)
        if (strcasecmp(ending, foreign_endings[i]) == 0)
            return BAD_INPUT(error,
                             "%s: predictions are not written as %s. End the name in .csv or .h5.",
                             path, ending);
    if (strcasecmp(ending, ".h5") == 0 || strcasecmp(ending, ".hdf5") == 0)
        *layout = LAYOUT_HDF5;
    else
        *layout = raw_text ? LAYOUT_CSV_RAW_TEXT : LAYOUT_CSV;
    return COVEY_OK;
}

static archive_array text_classes(const target_encoding *target, arena *memory)
{
    size_t size = 1;
    for (size_t i = 0; i < target->class_count; i++)
        size = size_max(size, strlen(target->labels[i]));
    char *items = arena_alloc(memory, target->class_count, size);
    for (size_t i = 0; items && i < target->class_count; i++)
        memcpy(items + i * size, target->labels[i], strlen(target->labels[i]));
    return (archive_array){.type = ITEM_TEXT, .text_size = size, .data = items};
}

static archive_array number_classes(const target_encoding *target, arena *memory)
{
    int64_t *wholes = ARENA_ARRAY(memory, int64_t, target->class_count);
    for (size_t i = 0; wholes && i < target->class_count; i++) {
        double value = target->class_values[i];
        if (value != floor(value) || fabs(value) > 0x1p53)
            return (archive_array){.type = ITEM_F64, .data = target->class_values};
        wholes[i] = (int64_t)value;
    }
    return (archive_array){.type = ITEM_I64, .data = wholes};
}

covey_status prediction_encoder_create(const covey_model *model, prediction_layout layout,
                                       arena *memory, prediction_encoder *encoder,
                                       covey_error *error)
{
    const target_encoding *target = &model->target;
    *encoder = (prediction_encoder){.model = model, .layout = layout};
    if (target->class_count == 0)
        return COVEY_OK;
    encoder->classes =
        target->class_values ? number_classes(target, memory) : text_classes(target, memory);
    encoder->classes.name = "classes";
    encoder->classes.shape[0] = target->class_count;
    encoder->class_size = target->class_values ? sizeof(double) : encoder->classes.text_size;

    encoder->csv_labels = ARENA_ARRAY(memory, const char *, target->class_count);
    for (size_t i = 0; encoder->csv_labels && i < target->class_count; i++)
        encoder->csv_labels[i] =
            csv_field(target->labels[i], layout == LAYOUT_CSV_RAW_TEXT, memory);
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

static void encode_csv_row(const prediction_encoder *encoder, const double *row, buffer *block)
{
    const covey_model *model = encoder->model;
    if (model->target.class_count == 0)
        buffer_append(block, text_from_number_in_full(row[0]).text);
    else
        buffer_append(block, encoder->csv_labels[inference_best_class(model, row)]);
    for (size_t k = model->target.class_count == 0; k < inference_width(model); k++) {
        buffer_append(block, ",");
        buffer_append(block, text_from_number_in_full(row[k]).text);
    }
    buffer_append(block, "\n");
}

/* An HDF5 block is the rows' values and then, if there are classes, their labels. */
void prediction_encode(const prediction_encoder *encoder, const double *predictions, size_t rows,
                       buffer *block)
{
    size_t width = inference_width(encoder->model), size = encoder->class_size;
    if (encoder->layout != LAYOUT_HDF5) {
        for (size_t row = 0; row < rows; row++)
            encode_csv_row(encoder, predictions + row * width, block);
        return;
    }
    buffer_put(block, predictions, rows * width, sizeof *predictions);
    for (size_t row = 0; size > 0 && row < rows; row++) {
        size_t best = inference_best_class(encoder->model, predictions + row * width);
        buffer_put(block, (const char *)encoder->classes.data + best * size, 1, size);
    }
}
