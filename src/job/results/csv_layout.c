#include "src/base/io_clock.h"
#include "src/job/results/csv_field.h"
#include "src/job/results/layout.h"
#include "src/table/parse/reading.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

void csv_warn_of_guard(prediction_writer *writer, const char *shortened)
{
    if (!writer->has_warned)
        listener_warn(writer->audience,
                      "\"%s\" is written with an apostrophe in front, as is any other text that a "
                      "spreadsheet would run as a formula. --raw-text keeps it exact.",
                      shortened);
    writer->has_warned = true;
}

static void warn_if_changed(prediction_writer *writer, const char *text)
{
    if (writer->encoder->layout == LAYOUT_CSV && csv_needs_guard(text))
        csv_warn_of_guard(writer, excerpt_of(text).text);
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

static covey_status write_text(prediction_writer *writer, const uint8_t *bytes, size_t size,
                               covey_error *error)
{
    writer->text_offset += size;
    return writer->target
               ? file_write(writer->target, writer->text_offset - size, bytes, size, error)
               : write_standard_output(bytes, size, error);
}

static covey_status flush_joined(prediction_writer *writer, covey_error *error)
{
    TRY(buffer_status(&writer->joined, error));
    TRY(write_text(writer, writer->joined.data, writer->joined.size, error));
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

static covey_status begin_csv(prediction_writer *writer, uint64_t rows, covey_error *error)
{
    (void)rows;
    const target_encoding *target = &writer->encoder->model->target;
    for (size_t i = 0; writer->encoder->has_class && i < target->class_count; i++)
        warn_if_changed(writer, target->labels[i]);
    text_list own = writer->titles;
    for (size_t k = 0; k < writer->kept.names.count; k++)
        put_field(writer, writer->kept.titles[k], ",");
    for (size_t i = 0; i < own.count; i++)
        put_field(writer, own.items[i], i + 1 < own.count ? "," : "\n");
    return flush_joined(writer, error);
}

/* With its line break. Only a row's first field, its label, can have quotes and breaks within. */
static size_t csv_row_size(const uint8_t *row, size_t left)
{
    size_t size = 0;
    for (bool quoted = false; quoted || row[size] == '"'; size++)
        quoted ^= row[size] == '"';
    return (size_t)((const uint8_t *)memchr(row + size, '\n', left - size) - row) + 1;
}

const char *csv_join_kept(prediction_layout layout, size_t count, const buffer *texts,
                          const buffer *block, buffer *joined)
{
    const char *text = (const char *)texts->data, *guarded = NULL;
    for (size_t done = 0, size; done < block->size; done += size) {
        for (size_t k = 0; k < count; k++, text += strlen(text) + 1) {
            if (!guarded && layout == LAYOUT_CSV && csv_needs_guard(text))
                guarded = text;
            if (*text)
                csv_put_field(joined, text, layout == LAYOUT_CSV_RAW_TEXT);
            buffer_append(joined, ",");
        }
        size = csv_row_size(block->data + done, block->size - done);
        buffer_put(joined, block->data + done, size, 1);
    }
    return guarded;
}

static covey_status append_csv(prediction_writer *writer, const buffer *block, covey_error *error)
{
    if (writer->kept.names.count == 0)
        return write_text(writer, block->data, block->size, error);
    const char *guarded = csv_join_kept(writer->encoder->layout, writer->kept.names.count,
                                        &writer->kept.texts, block, &writer->joined);
    if (guarded)
        csv_warn_of_guard(writer, excerpt_of(guarded).text);
    return flush_joined(writer, error);
}

const layout_kind csv_layout_kind = {begin_csv, append_csv, NULL};
