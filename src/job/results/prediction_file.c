#include "src/job/results/prediction_file.h"

#include "ensembles/explain/shapley.h"
#include "src/base/parquet_link.h"
#include "src/base/text.h"
#include "src/job/results/csv_field.h"

#include <string.h>
#include <strings.h>

static const char *const foreign_endings[] = {".tsv", ".gz",   ".bz2", ".xz",  ".zst",
                                              ".zip", ".json", ".npy", ".xls", ".xlsx"};

covey_status prediction_layout_for(const char *path, bool raw_text, prediction_layout *layout,
                                   covey_error *error)
{
    const char *dot = strrchr(path, '.'), *ending = dot ? dot : "";
    for (size_t i = 0; i < COUNT_OF(foreign_endings); i++)
        if (strcasecmp(ending, foreign_endings[i]) == 0)
            return BAD_INPUT(
                error,
                "%s: predictions are not written as %s. End the name in .csv, .h5 or .parquet.",
                path, ending);
    *layout = raw_text ? LAYOUT_CSV_RAW_TEXT : LAYOUT_CSV;
    if (strcasecmp(ending, ".h5") == 0 || strcasecmp(ending, ".hdf5") == 0)
        *layout = LAYOUT_HDF5;
    if (strcasecmp(ending, ".parquet") == 0 || strcasecmp(ending, ".pq") == 0)
        *layout = LAYOUT_PARQUET;
    return *layout == LAYOUT_PARQUET ? parquet_check_available(path, error) : COVEY_OK;
}

covey_status prediction_encoder_create(const covey_model *model, prediction_layout layout,
                                       prediction_content content, arena *memory,
                                       prediction_encoder *encoder, covey_error *error)
{
    const target_encoding *target = &model->target;
    bool explains = content_explains(content);
    const char **labels = ARENA_ARRAY(memory, const char *, target->class_count + 1);
    *encoder = (prediction_encoder){
        .model = model,
        .layout = layout,
        .content = content,
        .width = explains ? explanation_width(model) : inference_width(model),
        .first_shown = explains ? EXPLAINED_BASE : 0,
        .has_class = target->class_count > 0 && content != CONTENT_EXPLANATIONS,
        .csv_labels = labels};
    for (size_t i = 0; labels && i <= target->class_count; i++)
        labels[i] = i == target->class_count
                        ? ""
                        : csv_field(target->labels[i], layout == LAYOUT_CSV_RAW_TEXT, memory);
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

size_t prediction_class_of(const prediction_encoder *encoder, const double *row)
{
    if (content_explains(encoder->content))
        return (size_t)row[EXPLAINED_CLASS];
    return isnan(row[0]) ? encoder->model->target.class_count
                         : inference_best_class(encoder->model, row);
}

/* A lone blank is quoted, since readers pass over empty lines. */
static void encode_csv_row(const prediction_encoder *encoder, const double *row, buffer *block)
{
    if (encoder->has_class)
        buffer_append(block, encoder->csv_labels[prediction_class_of(encoder, row)]);
    for (size_t k = encoder->first_shown; k < encoder->width; k++) {
        if (encoder->has_class || k > encoder->first_shown)
            buffer_append(block, ",");
        if (!isnan(row[k]))
            buffer_append(block, text_from_number_in_full(row[k]).text);
        else if (encoder->width == 1)
            buffer_append(block, "\"\"");
    }
    buffer_append(block, "\n");
}

void prediction_encode(const prediction_encoder *encoder, const double *numbers, size_t rows,
                       buffer *block)
{
    if (!layout_is_text(encoder->layout))
        buffer_put(block, numbers, rows * encoder->width, sizeof *numbers);
    for (size_t row = 0; layout_is_text(encoder->layout) && row < rows; row++)
        encode_csv_row(encoder, numbers + row * encoder->width, block);
}
