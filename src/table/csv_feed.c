/* CSV and TSV files as a source. */
#include "src/base/files.h"
#include "src/base/sizes.h"
#include "src/table/csv_reader.h"
#include "src/table/readers.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { HEAD_BYTE_LIMIT = 1 << 22 };

static bool has_ended_well(const csv_reader *reader)
{
    return reader->stream.ended && !reader->stream.fault && !reader->splitter.fault;
}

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

static covey_status split_head(csv_reader *reader, covey_error *error)
{
    do
        TRY(text_stream_read(&reader->stream, SIZE_MAX, &reader->block, error));
    while (!reader->stream.ended && !holds_head(&reader->block));
    const char *text = (const char *)reader->block.data;
    size_t size = reader->block.size, mark = strlen(BYTE_ORDER_MARK);
    if (size >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0) {
        text += mark;
        size -= mark;
    }
    bool whole = has_ended_well(reader);
    TRY(csv_choose_delimiter(reader->into->options, text, size, whole, &reader->delimiter, error));
    splitter_start(&reader->splitter, reader->delimiter);
    return splitter_feed(&reader->splitter, text, size, whole, error);
}

static covey_status split_more(csv_reader *reader, size_t most, covey_error *error)
{
    reader->block.size = 0;
    TRY(text_stream_read(&reader->stream, most, &reader->block, error));
    return splitter_feed(&reader->splitter, reader->block.data, reader->block.size,
                         has_ended_well(reader), error);
}

static covey_status read_head(csv_reader *reader, covey_error *error)
{
    collector *into = reader->into;
    const read_options *options = into->options;
    TRY(split_head(reader, error));
    while (!csv_has_ended(reader) && splitter_count(&reader->splitter) < HEAD_RECORDS &&
           (splitter_count(&reader->splitter) < 2 || reader->splitter.texts.size < HEAD_BYTE_LIMIT))
        TRY(split_more(reader, SIZE_MAX, error));
    TRY(csv_report_fault(reader, error));
    if (splitter_count(&reader->splitter) == 0)
        return BAD_INPUT(error, "%s is empty", into->context.source);
    into->context.doubts_points =
        reader->delimiter == ';' && !options->decimal && !options->thousands;
    TRY(csv_find_layout(&reader->splitter, &into->context, !options->no_header, &reader->memory,
                        &reader->layout, error));
    TRY(collector_begin(into, reader->layout.columns, reader->layout.column_count, error));
    splitter_drop(&reader->splitter, reader->layout.first_record);
    return COVEY_OK;
}

static covey_status check_field_count(const csv_reader *reader, const csv_record *record,
                                      covey_error *error)
{
    size_t expected = reader->layout.first_field + reader->layout.column_count;
    size_t count = csv_count_fields(&reader->splitter, record, expected);
    if (count == expected)
        return COVEY_OK;
    return BAD_INPUT(error, "%s: this row has %zu field%s, but the table has %zu. %s",
                     place_in(&reader->into->context, record->line).text, count,
                     count == 1 ? "" : "s", expected,
                     count < expected ? "Complete the row, or remove it if it is not data."
                                      : "Quote any field that holds the delimiter, or pass "
                                        "--delimiter if the fields are split wrongly.");
}

/* Only the last row is skipped, since a word such as "Total" may be a level. */
static bool skips_as_totals(csv_reader *reader, const csv_record *record, bool last)
{
    const collector *into = reader->into;
    if (reader->totals_are_data || !csv_is_labelled_as_totals(&reader->splitter, record))
        return false;
    reader->totals_are_data = !last || into->rows + into->filled == 0;
    listener_warn(&into->context.audience, "%s: %s", place_in(&into->context, record->line).text,
                  reader->totals_are_data
                      ? "this row is labelled as totals, but is read as data, as are later ones "
                        "like it. Remove such rows if they hold totals."
                      : "the last row is skipped as a row of totals");
    return !reader->totals_are_data;
}

static bool skips_as_header(csv_reader *reader, const csv_record *record)
{
    if (!reader->layout.last_name ||
        !csv_repeats_header(&reader->layout, &reader->splitter, record))
        return false;
    sighting_add(&reader->repeated_headers, "", record->line);
    return true;
}

/* A blank line of a single column may be a missing value, which then gets no prediction. */
static void watch_blank_lines(csv_reader *reader, const csv_record *record)
{
    if (record->follows_blank && reader->layout.column_count == 1 && reader->into->wanted)
        sighting_add(&reader->gaps, "", record->line);
}

static covey_status feed_record(csv_reader *reader, const csv_record *record, bool last,
                                covey_error *error)
{
    const csv_splitter *splitter = &reader->splitter;
    if (skips_as_header(reader, record) || skips_as_totals(reader, record, last))
        return COVEY_OK;
    watch_blank_lines(reader, record);
    TRY(check_field_count(reader, record, error));
    const size_t *starts = BUFFER_ITEMS(&splitter->starts, size_t) + record->first;
    return collector_add_line(reader->into, (const char *)splitter->texts.data,
                              starts + reader->layout.first_field, record->line, error);
}

static covey_status feed_records(csv_reader *reader, size_t ready, covey_error *error)
{
    for (size_t i = 0; i < ready; i++) {
        bool last = i + 1 == ready && has_ended_well(reader);
        TRY(feed_record(reader, splitter_record(&reader->splitter, i), last, error));
    }
    splitter_drop(&reader->splitter, ready);
    return COVEY_OK;
}

covey_status csv_feed_waiting(csv_reader *reader, covey_error *error)
{
    return feed_records(reader, splitter_count(&reader->splitter), error);
}

/* The newest record waits until it is known whether it is the last. */
static covey_status feed_ready(csv_reader *reader, covey_error *error)
{
    size_t count = splitter_count(&reader->splitter);
    return feed_records(reader, count - (count > 0 && !csv_has_ended(reader)), error);
}

covey_status csv_read_on(csv_reader *reader, size_t most, covey_error *error)
{
    TRY(split_more(reader, most, error));
    return feed_ready(reader, error);
}

static void tell_of_skipped_rows(const csv_reader *reader)
{
    const reading *context = &reader->into->context;
    if (reader->splitter.hollow_count > 0)
        listener_note(&context->audience,
                      "%s: rows without any value (%" PRIu64 ") are skipped, such as this",
                      place_in(context, reader->splitter.hollow_line).text,
                      reader->splitter.hollow_count);
    if (reader->repeated_headers.count > 0)
        listener_note(&context->audience,
                      "%s: rows that repeat the header (%" PRIu64 ") are skipped, such as this",
                      place_in(context, reader->repeated_headers.position).text,
                      reader->repeated_headers.count);
    if (reader->gaps.count > 0)
        listener_warn(&context->audience,
                      "%s: the blank line above this one is skipped, as are any others. Write NA "
                      "for a value that is missing.",
                      place_in(context, reader->gaps.position).text);
}

static covey_status read_rows(csv_reader *reader, covey_error *error)
{
    TRY(read_head(reader, error));
    TRY(feed_ready(reader, error));
    TRY(csv_read_shared(reader, error));
    while (!csv_has_ended(reader)) {
        TRY(csv_read_on(reader, SIZE_MAX, error));
        collector_progress(reader->into, (double)text_stream_offset(&reader->stream) /
                                             (double)reader->file_bytes);
    }
    TRY(csv_report_fault(reader, error));
    tell_of_skipped_rows(reader);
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
