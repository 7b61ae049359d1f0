#include "src/predict/prediction_writer.h"

#include "src/base/io_clock.h"
#include "src/base/text.h"
#include "src/predict/csv_field.h"
#include "src/table/parse/reading.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { PADDED_AT_ONCE = 1 << 20, OWN_DATASETS = 3 };

static const archive_format predictions_format = {"predictions", 1};

/* An archive's manifest has its name reserved, and "." is the group itself. */
static const char *taken_in_hdf5[] = {"prediction", "probability", "classes", "manifest", "."};

static void warn_if_changed(prediction_writer *writer, const char *text)
{
    if (writer->encoder->layout != LAYOUT_CSV || writer->has_warned || !csv_needs_guard(text))
        return;
    writer->has_warned = true;
    listener_warn(writer->audience,
                  "\"%s\" is written with an apostrophe in front, as is any other text that a "
                  "spreadsheet would run as a formula. --raw-text keeps it exact.",
                  excerpt_of(text).text);
}

static const char *title_of(const target_encoding *target, size_t index, arena *memory)
{
    if (index == 0)
        return "prediction";
    return target->class_count > 0
               ? arena_printf(memory, "p_%s", target->labels[index - 1])
               : arena_printf(memory, "q_%s", text_from_number(target->quantiles[index - 1]).text);
}

covey_status prediction_writer_create(prediction_writer *writer, const prediction_encoder *encoder,
                                      const file *target, text_list keep, const listener *audience,
                                      covey_error *error)
{
    *writer = (prediction_writer){.encoder = encoder, .target = target, .audience = audience};
    const target_encoding *classes = &encoder->model->target;
    size_t count = 1 + classes->class_count + classes->quantile_count;
    const char **titles =
        ARENA_ARRAY(&writer->memory, const char *, count + COUNT_OF(taken_in_hdf5));
    for (size_t i = 0; titles && i < count; i++)
        titles[i] = title_of(classes, i, &writer->memory);
    if (writer->memory.failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < classes->class_count; i++)
        warn_if_changed(writer, classes->labels[i]);
    writer->csv_titles = (text_list){titles, count};
    bool is_hdf5 = encoder->layout == LAYOUT_HDF5;
    text_list taken = writer->csv_titles;
    for (size_t i = 0; is_hdf5 && i < COUNT_OF(taken_in_hdf5); i++)
        titles[taken.count++] = taken_in_hdf5[i];
    if (is_hdf5) /* where the classes' probabilities have no titles */
        taken =
            (text_list){titles + 1 + classes->class_count, taken.count - 1 - classes->class_count};
    return kept_begin(&writer->kept, keep, taken, is_hdf5, audience, &writer->memory, error);
}

/* The reader at the other end of a pipe may have made it non-blocking. */
static covey_status write_standard_output(const uint8_t *bytes, size_t size, covey_error *error)
{
    for (size_t done = 0; done < size;) {
        io_clock_start();
        ssize_t count = write(STDOUT_FILENO, bytes + done, size - done);
        int cause = count < 0 ? errno : 0;
        if (cause == EAGAIN)
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        io_clock_stop();
        if (count >= 0)
            done += (size_t)count;
        else if (cause != EAGAIN && cause != EINTR)
            return FAIL(error, COVEY_FAILED, "cannot write to standard output: %s",
                        strerror(cause));
    }
    return COVEY_OK;
}

static covey_status write_at(const prediction_writer *writer, uint64_t *offset,
                             const uint8_t *bytes, size_t size, covey_error *error)
{
    *offset += size;
    return writer->target ? file_write(writer->target, *offset - size, bytes, size, error)
                          : write_standard_output(bytes, size, error);
}

static covey_status flush_joined(prediction_writer *writer, uint64_t *offset, covey_error *error)
{
    TRY(buffer_status(&writer->joined, error));
    TRY(write_at(writer, offset, writer->joined.data, writer->joined.size, error));
    writer->joined.size = 0;
    return COVEY_OK;
}

static void put_field(prediction_writer *writer, const char *text, const char *ending)
{
    warn_if_changed(writer, text);
    if (*text)
        csv_put_field(&writer->joined, text, writer->encoder->layout == LAYOUT_CSV_RAW_TEXT);
    buffer_append(&writer->joined, ending);
}

static covey_status begin_csv(prediction_writer *writer, covey_error *error)
{
    text_list own = writer->csv_titles;
    for (size_t k = 0; k < writer->kept.names.count; k++)
        put_field(writer, writer->kept.titles[k], ",");
    for (size_t i = 0; i < own.count; i++)
        put_field(writer, own.items[i], i + 1 < own.count ? "," : "\n");
    return flush_joined(writer, &writer->value_offset, error);
}

static size_t kept_item_size(const prediction_writer *writer, size_t index)
{
    return size_max(writer->kept.widths[index], 1);
}

static covey_status begin_hdf5(prediction_writer *writer, uint64_t rows, covey_error *error)
{
    const archive_array *classes = &writer->encoder->classes;
    bool classifies = writer->encoder->class_size > 0;
    size_t kept = writer->kept.names.count;
    archive_array *arrays =
        ARENA_ARRAY(&writer->memory, archive_array, kept + OWN_DATASETS + QUANTILE_LIMIT);
    writer->kept_offsets = ARENA_ARRAY(&writer->memory, uint64_t, kept);
    if (writer->memory.failed)
        return NO_MEMORY(error);
    for (size_t k = 0; k < kept; k++)
        arrays[k] = (archive_array){.name = writer->kept.titles[k],
                                    .type = ITEM_TEXT,
                                    .text_size = kept_item_size(writer, k),
                                    .shape = {rows}};
    archive_array *own = arrays + kept;
    own[0] = (archive_array){.name = "prediction",
                             .type = classifies ? classes->type : ITEM_F64,
                             .text_size = classes->text_size,
                             .shape = {rows}};
    own[1] = (archive_array){.name = "probability",
                             .type = ITEM_F64,
                             .dimensions = 2,
                             .shape = {rows, classes->shape[0]}};
    own[2] = *classes;
    size_t count = classifies ? OWN_DATASETS : writer->csv_titles.count;
    for (size_t i = 1; !classifies && i < count; i++)
        own[i] =
            (archive_array){.name = writer->csv_titles.items[i], .type = ITEM_F64, .shape = {rows}};
    TRY(archive_write(writer->target, &predictions_format, NULL, arrays, kept + count, error));
    for (size_t i = 0; !classifies && i < count; i++)
        writer->column_offsets[i] = own[i].offset;
    for (size_t k = 0; k < kept; k++)
        writer->kept_offsets[k] = arrays[k].offset;
    writer->label_offset = own[0].offset;
    writer->value_offset = own[1].offset;
    return COVEY_OK;
}

covey_status prediction_writer_begin(prediction_writer *writer, uint64_t rows, covey_error *error)
{
    return writer->encoder->layout == LAYOUT_HDF5 ? begin_hdf5(writer, rows, error)
                                                  : begin_csv(writer, error);
}

/* With its line break. Only a row's first field, its label, can have quotes and breaks within. */
static size_t csv_row_size(const uint8_t *row, size_t left)
{
    size_t size = 0;
    for (bool quoted = false; quoted || row[size] == '"'; size++)
        quoted ^= row[size] == '"';
    return (size_t)((const uint8_t *)memchr(row + size, '\n', left - size) - row) + 1;
}

static covey_status append_csv(prediction_writer *writer, const buffer *block, covey_error *error)
{
    if (writer->kept.names.count == 0)
        return write_at(writer, &writer->value_offset, block->data, block->size, error);
    const char *text = (const char *)writer->kept.texts.data;
    for (size_t done = 0, size; done < block->size; done += size) {
        for (size_t k = 0; k < writer->kept.names.count; k++, text += strlen(text) + 1)
            put_field(writer, text, ",");
        size = csv_row_size(block->data + done, block->size - done);
        buffer_put(&writer->joined, block->data + done, size, 1);
    }
    return flush_joined(writer, &writer->value_offset, error);
}

static covey_status append_kept_dataset(prediction_writer *writer, size_t index, size_t rows,
                                        covey_error *error)
{
    const char *text = (const char *)writer->kept.texts.data;
    size_t size = kept_item_size(writer, index), count = writer->kept.names.count;
    for (size_t i = 0; i < rows * count; i++, text += strlen(text) + 1) {
        char *item = i % count == index ? buffer_extend(&writer->joined, size, 1) : NULL;
        if (item)
            stpncpy(item, text, size); /* pads with zeros */
        if (writer->joined.size >= PADDED_AT_ONCE)
            TRY(flush_joined(writer, &writer->kept_offsets[index], error));
    }
    return flush_joined(writer, &writer->kept_offsets[index], error);
}

static covey_status append_hdf5(prediction_writer *writer, const buffer *block, covey_error *error)
{
    const prediction_encoder *encoder = writer->encoder;
    size_t value_size = inference_width(encoder->model) * sizeof(double);
    size_t rows = block->size / (value_size + encoder->class_size);
    if (encoder->class_size > 0)
        TRY(write_at(writer, &writer->value_offset, block->data, rows * value_size, error));
    for (size_t i = 0; encoder->class_size == 0 && i < writer->csv_titles.count; i++) {
        for (size_t row = 0; row < rows; row++)
            buffer_put(&writer->joined, block->data + row * value_size + i * sizeof(double), 1,
                       sizeof(double));
        TRY(flush_joined(writer, &writer->column_offsets[i], error));
    }
    TRY(write_at(writer, &writer->label_offset, block->data + rows * value_size,
                 rows * encoder->class_size, error));
    for (size_t k = 0; k < writer->kept.names.count; k++)
        TRY(append_kept_dataset(writer, k, rows, error));
    return COVEY_OK;
}

covey_status prediction_writer_append(prediction_writer *writer, const buffer *block,
                                      covey_error *error)
{
    return writer->encoder->layout == LAYOUT_HDF5 ? append_hdf5(writer, block, error)
                                                  : append_csv(writer, block, error);
}

void prediction_writer_release(prediction_writer *writer)
{
    kept_release(&writer->kept);
    buffer_release(&writer->joined);
    arena_release(&writer->memory);
}
