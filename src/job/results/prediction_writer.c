#include "src/job/results/prediction_writer.h"

#include "src/base/text.h"

static const layout_kind *const layouts[] = {[LAYOUT_CSV] = &csv_layout_kind,
                                             [LAYOUT_CSV_RAW_TEXT] = &csv_layout_kind,
                                             [LAYOUT_HDF5] = &hdf5_layout_kind,
                                             [LAYOUT_PARQUET] = &parquet_layout_kind};

/* An archive's manifest has its name reserved, and "." is the group itself. */
static const char *reserved_in_hdf5[] = {"manifest", ".", "prediction", "probability", "classes"};
enum { ALWAYS_RESERVED = 2 };

static void title_predictions(const target_encoding *target, text_list titles, arena *memory)
{
    titles.items[0] = "prediction";
    for (size_t i = 1; i < titles.count; i++)
        titles.items[i] =
            target->class_count > 0
                ? arena_printf(memory, "p_%s", target->labels[i - 1])
                : arena_printf(memory, "q_%s", text_from_number(target->quantiles[i - 1]).text);
}

static const char *free_title(const char *title, text_list taken, arena *memory)
{
    while (title && text_list_has(taken, title))
        title = arena_printf(memory, "%s_", title);
    return title;
}

/* Features keep their names, unless no dataset can have them. The other columns give way. */
static void title_explanations(const prediction_encoder *encoder, text_list titles, arena *memory)
{
    const schema *features = &encoder->model->levels[0].features;
    text_list named = {titles.items + encoder->has_class + 1, features->count};
    for (size_t f = 0; f < named.count; f++)
        named.items[f] = features->columns[f].name;
    for (size_t f = 0; encoder->layout == LAYOUT_HDF5 && f < named.count; f++) {
        if (!strchr(named.items[f], '/') &&
            !text_list_has((text_list){reserved_in_hdf5, ALWAYS_RESERVED}, named.items[f]))
            continue;
        const char *title = free_title(dataset_name(named.items[f], memory), named, memory);
        named.items[f] = title ? title : "";
    }
    titles.items[0] = free_title("class", named, memory);
    titles.items[encoder->has_class] = free_title("base", named, memory);
}

covey_status prediction_writer_create(prediction_writer *writer, const prediction_encoder *encoder,
                                      const file *target, text_list keep, const listener *audience,
                                      covey_error *error)
{
    *writer = (prediction_writer){.encoder = encoder, .target = target, .audience = audience};
    arena *memory = &writer->memory;
    size_t count = encoder->has_class + encoder->width - encoder->first_shown;
    text_list taken = writer->titles =
        (text_list){ARENA_ARRAY(memory, const char *, count + COUNT_OF(reserved_in_hdf5)), count};
    if (!taken.items)
        return NO_MEMORY(error);
    if (content_explains(encoder->content))
        title_explanations(encoder, taken, memory);
    else
        title_predictions(&encoder->model->target, taken, memory);
    if (memory->failed)
        return NO_MEMORY(error);
    bool is_hdf5 = encoder->layout == LAYOUT_HDF5;
    if (is_hdf5 && hdf5_has_probabilities(encoder))
        taken = (text_list){taken.items + count, 0};
    for (size_t i = 0; is_hdf5 && i < COUNT_OF(reserved_in_hdf5); i++)
        taken.items[taken.count++] = reserved_in_hdf5[i];
    return kept_begin(&writer->kept, keep, taken, is_hdf5, audience, memory, error);
}

covey_status prediction_writer_begin(prediction_writer *writer, uint64_t rows, covey_error *error)
{
    return layouts[writer->encoder->layout]->begin(writer, rows, error);
}

covey_status prediction_writer_append(prediction_writer *writer, const buffer *block,
                                      covey_error *error)
{
    return layouts[writer->encoder->layout]->append(writer, block, error);
}

covey_status prediction_writer_finish(prediction_writer *writer, covey_error *error)
{
    const layout_kind *layout = layouts[writer->encoder->layout];
    return layout->finish ? layout->finish(writer, error) : COVEY_OK;
}

void prediction_writer_release(prediction_writer *writer)
{
    parquet_link_close(&writer->parquet);
    kept_release(&writer->kept);
    buffer_release(&writer->joined);
    arena_release(&writer->memory);
}
