#include "src/table/read/csv_reader.h"

#include "src/base/text.h"
#include "src/table/read/foreign_formats.h"

#include <string.h>

enum { HEAD_BYTE_LIMIT = 1 << 22 };

static bool csv_has_ended_well(const csv_reader *reader)
{
    return reader->stream.ended && !reader->stream.fault && !reader->rows.splitter.fault;
}

covey_status csv_report_fault(const csv_reader *reader, covey_error *error)
{
    const char *fault =
        reader->rows.splitter.fault ? reader->rows.splitter.fault : reader->stream.fault;
    if (!fault)
        return COVEY_OK;
    place where = place_in(&reader->rows.into->context, reader->rows.splitter.open.line);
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
    char *delimiter = &reader->rows.into->context.spelling.delimiter;
    TRY(csv_choose_delimiter(reader->rows.into->options, text, size, whole, delimiter, error));
    if (*delimiter == ALIGNING_SPACES && is_one_wanted_name(reader->rows.into, text, size))
        *delimiter = ',';
    splitter_release(&reader->rows.splitter);
    splitter_start(&reader->rows.splitter, *delimiter);
    return splitter_feed(&reader->rows.splitter, text, size, whole, error);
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
    const collector *into = reader->rows.into;
    const csv_splitter *head = &reader->rows.splitter;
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
        *can = (layout.first_record < splitter_count(head) ||
                empty_rows(&head->open.above, layout.first_field + layout.column_count) > 0) &&
               (into->options->no_header || names_a_wanted_column(into, &layout));
    arena_release(&memory);
    return COVEY_OK;
}

static covey_status split_more(csv_reader *reader, size_t most, covey_error *error)
{
    reader->block.size = 0;
    TRY(text_stream_read(&reader->stream, most, &reader->block, error));
    return splitter_feed(&reader->rows.splitter, reader->block.data, reader->block.size,
                         csv_has_ended_well(reader), error);
}

static covey_status feed_ready(csv_reader *reader, covey_error *error)
{
    collector *into = reader->rows.into;
    TRY(csv_feed_records(&reader->rows, csv_has_ended(reader) || into->context.keeps_every_row,
                         csv_has_ended_well(reader), error));
    bool is_awaited = into->options->is_prompt && into->filled > 0 && !csv_has_ended(reader) &&
                      text_stream_is_idle(&reader->stream);
    return is_awaited ? collector_flush(into, error) : COVEY_OK;
}

covey_status csv_read_on(csv_reader *reader, size_t most, covey_error *error)
{
    TRY(split_more(reader, most, error));
    return feed_ready(reader, error);
}

covey_status csv_read_head(csv_reader *reader, covey_error *error)
{
    bool is_early = false;
    do {
        TRY(text_stream_read(&reader->stream, SIZE_MAX, &reader->block, error));
        if (!reader->stream.ended)
            TRY(can_start_early(reader, &is_early, error));
    } while (!is_early && !reader->stream.ended && !holds_head(&reader->block));
    if (reader->block.size == 0 && !reader->stream.fault &&
        reader->rows.into->context.parts.count > 0)
        return COVEY_OK; /* Spark compresses its empty parts too */
    TRY(refuse_foreign_format(cursor_over(&reader->block), reader->rows.into->context.source,
                              error));
    TRY(split_block(reader, error));
    while (!is_early && !csv_has_ended(reader) &&
           splitter_count(&reader->rows.splitter) < HEAD_RECORDS &&
           (splitter_count(&reader->rows.splitter) < 2 ||
            reader->rows.splitter.texts.size < HEAD_BYTE_LIMIT))
        TRY(split_more(reader, SIZE_MAX, error));
    TRY(csv_report_fault(reader, error));
    TRY(csv_start_rows(&reader->rows, error));
    return feed_ready(reader, error);
}

void csv_reader_release(csv_reader *reader)
{
    csv_rows_release(&reader->rows);
    text_stream_close(&reader->stream);
    buffer_release(&reader->block);
}
