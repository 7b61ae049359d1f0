/* CSV and TSV files as a source. */
#include "src/base/files.h"
#include "src/base/sizes.h"
#include "src/base/text.h"
#include "src/table/read/csv_reader.h"
#include "src/table/read/foreign_formats.h"
#include "src/table/read/readers.h"

#include <string.h>
#include <unistd.h>

enum { HEAD_BYTE_LIMIT = 1 << 22 };

covey_status csv_report_fault(const csv_reader *reader, covey_error *error)
{
    const char *fault = reader->splitter.fault ? reader->splitter.fault : reader->stream.fault;
    if (!fault)
        return COVEY_OK;
    place where = place_in(&reader->into->context, reader->splitter.open.line);
    return BAD_INPUT(error, "%s: %s", where.text, fault);
}

/* Lone carriage returns and line feeds both end lines, so a pair counts twice. */
static bool holds_head(const buffer *text)
{
    size_t breaks = 0;
    for (size_t i = 0; i < text->size; i++)
        breaks += text->data[i] == '\n' || text->data[i] == '\r';
    return breaks > 2 * HEAD_RECORDS || text->size >= HEAD_BYTE_LIMIT;
}

/* Such as "room name", over cells that have as many words. */
static bool is_one_wanted_name(const collector *into, const char *text, size_t size)
{
    for (size_t c = 0; into->wanted && c < into->width; c++) {
        size_t length = into->wanted[c] ? strlen(into->wanted[c]->name) : size;
        if (length < size && memcmp(text, into->wanted[c]->name, length) == 0 &&
            (text[length] == '\r' || text[length] == '\n'))
            return true;
    }
    return false;
}

static covey_status split_block(csv_reader *reader, covey_error *error)
{
    const char *text = (const char *)reader->block.data;
    size_t size = reader->block.size, mark = strlen(BYTE_ORDER_MARK);
    if (size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0) {
        text += mark;
        size -= mark;
    }
    bool whole = reader->stream.ended && !reader->stream.fault;
    char *delimiter = &reader->into->context.delimiter;
    TRY(csv_choose_delimiter(reader->into->options, text, size, whole, delimiter, error));
    if (*delimiter == ALIGNING_SPACES && is_one_wanted_name(reader->into, text, size))
        *delimiter = ',';
    splitter_release(&reader->splitter);
    splitter_start(&reader->splitter, *delimiter);
    return splitter_feed(&reader->splitter, text, size, whole, error);
}

static bool names_a_wanted_column(const collector *into, const csv_layout *layout)
{
    for (size_t c = 0; c < into->width; c++)
        for (size_t i = 0; into->wanted[c] && i < layout->column_count; i++)
            if (text_same_folded(into->wanted[c]->name, layout->columns[i].name))
                return true;
    return false;
}

/* The writer of a pipe may wait for an answer. The model's names then stand in for the rest of the
 * head, to show that the header and a row have come. */
static covey_status can_start_early(csv_reader *reader, bool *can, covey_error *error)
{
    const collector *into = reader->into;
    const csv_splitter *head = &reader->splitter;
    *can = false;
    if (!into->options->is_prompt || !text_stream_is_idle(&reader->stream))
        return COVEY_OK;
    TRY(split_block(reader, error));
    reading quiet = into->context;
    quiet.audience = (listener){0};
    csv_layout layout;
    arena memory = {0};
    if (splitter_count(head) > 0 && csv_find_layout(head, &quiet, !into->options->no_header,
                                                    &memory, &layout, NULL) == COVEY_OK)
        *can = (layout.first_record < splitter_count(head) || head->open.above.hollow > 0 ||
                (layout.column_count == 1 && head->open.above.blank > 0)) &&
               (into->options->no_header || names_a_wanted_column(into, &layout));
    arena_release(&memory);
    return COVEY_OK;
}

static covey_status split_more(csv_reader *reader, size_t most, covey_error *error)
{
    reader->block.size = 0;
    TRY(text_stream_read(&reader->stream, most, &reader->block, error));
    return splitter_feed(&reader->splitter, reader->block.data, reader->block.size,
                         csv_has_ended_well(reader), error);
}

static covey_status split_head(csv_reader *reader, covey_error *error)
{
    bool is_early = false;
    do {
        TRY(text_stream_read(&reader->stream, SIZE_MAX, &reader->block, error));
        if (!reader->stream.ended)
            TRY(can_start_early(reader, &is_early, error));
    } while (!is_early && !reader->stream.ended && !holds_head(&reader->block));
    TRY(refuse_foreign_format(cursor_over(&reader->block), reader->into->context.source, error));
    TRY(split_block(reader, error));
    while (!is_early && !csv_has_ended(reader) &&
           splitter_count(&reader->splitter) < HEAD_RECORDS &&
           (splitter_count(&reader->splitter) < 2 || reader->splitter.texts.size < HEAD_BYTE_LIMIT))
        TRY(split_more(reader, SIZE_MAX, error));
    return csv_report_fault(reader, error);
}

static covey_status read_head(csv_reader *reader, covey_error *error)
{
    collector *into = reader->into;
    TRY(split_head(reader, error));
    if (splitter_count(&reader->splitter) == 0)
        return BAD_INPUT(error, "%s is empty", into->context.source);
    TRY(csv_find_layout(&reader->splitter, &into->context, !into->options->no_header,
                        &reader->memory, &reader->layout, error));
    TRY(collector_begin(into, reader->layout.columns, reader->layout.column_count, error));
    return csv_start_rows(reader, error);
}

static covey_status feed_ready(csv_reader *reader, covey_error *error)
{
    collector *into = reader->into;
    TRY(csv_feed_records(reader, csv_has_ended(reader) || into->context.keeps_every_row, error));
    bool is_awaited = into->options->is_prompt && into->filled > 0 && !csv_has_ended(reader) &&
                      text_stream_is_idle(&reader->stream);
    return is_awaited ? collector_flush(into, error) : COVEY_OK;
}

covey_status csv_read_on(csv_reader *reader, size_t most, covey_error *error)
{
    TRY(split_more(reader, most, error));
    return feed_ready(reader, error);
}

static covey_status read_rows(csv_reader *reader, covey_error *error)
{
    TRY(read_head(reader, error));
    TRY(feed_ready(reader, error));
    TRY(csv_read_shared(reader, error));
    while (!csv_has_ended(reader)) {
        TRY(csv_read_on(reader, SIZE_MAX, error));
        collector_progress(reader->into,
                           (double)text_stream_tell(&reader->stream) / (double)reader->file_bytes);
    }
    TRY(csv_report_fault(reader, error));
    csv_tell_of_skipped_rows(reader);
    return COVEY_OK;
}

static covey_status feed_from(const file *opened, collector *into, covey_error *error)
{
    csv_reader reader = {.into = into, .file_bytes = file_size(opened)};
    into->context.has_lines = true;
    covey_status status =
        text_stream_open(&reader.stream, opened->descriptor, into->options->encoding, error);
    if (status == COVEY_OK)
        status = read_rows(&reader, error);
    splitter_release(&reader.splitter);
    text_stream_close(&reader.stream);
    buffer_release(&reader.block);
    lexicon_release(&reader.names);
    arena_release(&reader.memory);
    return status;
}

covey_status csv_feed(const char *path, collector *into, covey_error *error)
{
    file opened = {0};
    TRY(file_open(&opened, path, error));
    covey_status status = feed_from(&opened, into, error);
    file_release(&opened);
    return status;
}

covey_status csv_feed_standard_input(collector *into, covey_error *error)
{
    return feed_from(&(file){.descriptor = STDIN_FILENO}, into, error);
}
