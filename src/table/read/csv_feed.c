/* CSV and TSV files as a source. With helpers, the reader takes parsed ranges in order, and parses
 * whatever lies between them. csv_range.h has the reasons why the result is the same. */
#include "src/table/read/csv_range.h"
#include "src/table/read/csv_reader.h"
#include "src/table/read/footprint.h"
#include "src/table/read/source_kind.h"

#include <string.h>
#include <unistd.h>

/* Orders and results cost something for each column, so the ranges of a wide table are longer. */
enum { RANGE_BYTES = 1 << 19, RANGE_BYTES_PER_COLUMN = 128, FEWEST_RANGES = 4 };

/* Two bytes of text can make a double, a deferred_cell and a text. */
enum { RESULT_BYTES_PER_BYTE = 9 };

typedef struct {
    csv_reader *reader;
    uint64_t origin; /* of the first range */
    size_t range_bytes;
} sharing;

static uint64_t range_start(const sharing *self, size_t range)
{
    return size_min(self->origin + range * self->range_bytes, self->reader->file_bytes);
}

static void order_range(void *user, size_t range, buffer *order)
{
    const sharing *self = user;
    const csv_reader *reader = self->reader;
    const collector *into = reader->rows.into;
    const notation *spelling = &into->context.spelling;
    range_order head = {.from = range_start(self, range),
                        .to = range_start(self, range + 1),
                        .file_bytes = reader->file_bytes,
                        .field_count =
                            (uint32_t)(reader->rows.layout.first_field + into->source_count),
                        .column_count = (uint32_t)into->source_count,
                        .name_count = (uint32_t)reader->rows.names.count,
                        .spelling = *spelling,
                        .totals_are_data = reader->rows.totals_are_data};
    head.spelling.na.items = NULL;
    buffer_put(order, &head, 1, sizeof head);
    const char *name = (const char *)reader->rows.names.texts.data;
    for (size_t i = 0; i < reader->rows.names.count; i++, name += strlen(name) + 1)
        buffer_put_string(order, name);
    for (size_t i = 0; i < spelling->na.count; i++)
        buffer_put_string(order, spelling->na.items[i]);
    shortcut *shortcuts = buffer_extend(order, into->source_count, sizeof *shortcuts);
    for (size_t c = 0; shortcuts && c < into->source_count; c++)
        shortcuts[c] = collector_wants(into, c)
                           ? interpreter_shortcut(&into->readers[into->first_cell[c]])
                           : (shortcut){.ignored = true};
}

/* The last byte goes alone, so that the splitter can tell whether it ended a record. */
static covey_status catch_up(csv_reader *reader, uint64_t offset, covey_error *error)
{
    for (uint64_t at; !csv_has_ended(reader) && (at = text_stream_tell(&reader->stream)) < offset;)
        TRY(csv_read_on(reader, size_max(offset - at - 1, 1), error));
    return COVEY_OK;
}

static bool stands_before_record(const csv_reader *reader, uint64_t offset)
{
    return !csv_has_ended(reader) && text_stream_tell(&reader->stream) == offset &&
           reader->rows.splitter.between_records;
}

typedef struct {
    const double *cells;
    const uint32_t *fitting;
    const deferred_cell *deferred, *deferred_end;
    const char *texts;
} parsed_rows;

/* Rows [first, first + rows) of the range, which fit in the collector's chunk. */
static covey_status feed_rows(csv_reader *reader, parsed_rows *parsed, size_t first, size_t rows,
                              covey_error *error)
{
    collector *into = reader->rows.into;
    size_t width = into->source_count;
    for (size_t row = 0; row < rows; row++) {
        const double *given = parsed->cells + (first + row) * width;
        double *cells = collector_cells(into, row);
        for (size_t source = 0; source < width; source++)
            if (into->first_cell[source] < into->width)
                cells[into->first_cell[source]] = given[source];
    }
    for (;
         parsed->deferred < parsed->deferred_end && parsed->deferred->cell < (first + rows) * width;
         parsed->deferred++) {
        uint32_t row = parsed->deferred->cell / (uint32_t)width;
        size_t cell = into->first_cell[parsed->deferred->cell % (uint32_t)width];
        uint64_t line = reader->rows.splitter.line + parsed->deferred->line;
        TRY(interpret_text(&into->readers[cell], &into->context, parsed->texts,
                           lasting_position(&into->context, line),
                           &collector_cells(into, row - first)[cell], error));
        parsed->texts += strlen(parsed->texts) + 1;
    }
    return collector_advance(into, rows, error);
}

static covey_status feed_range(csv_reader *reader, const range_summary *summary, cursor body,
                               covey_error *error)
{
    collector *into = reader->rows.into;
    parsed_rows parsed;
    parsed.cells = cursor_take(&body, summary->rows * into->source_count, sizeof(double));
    parsed.fitting = cursor_take(&body, into->source_count, sizeof(uint32_t));
    parsed.deferred = cursor_take(&body, summary->deferred_count, sizeof(deferred_cell));
    if (body.failed)
        return FAIL(error, COVEY_FAILED, "a parsed part of %s is damaged", into->context.source);
    parsed.deferred_end = parsed.deferred + summary->deferred_count;
    parsed.texts = (const char *)body.next;

    if (summary->rows > 0)
        TRY(csv_feed_records(&reader->rows, true, false, error));
    if (reader->rows.is_reordered) /* by the header that was waiting, or an earlier one */
        return COVEY_OK;
    for (size_t first = 0, rows; first < summary->rows; first += rows) {
        rows = size_min(summary->rows - first, collector_room(into));
        TRY(feed_rows(reader, &parsed, first, rows, error));
    }
    for (size_t source = 0; source < into->source_count; source++)
        if (collector_wants(into, source))
            into->readers[into->first_cell[source]].seen.fitting += parsed.fitting[source];
    splitter_skip(&reader->rows.splitter, summary->lines);
    text_stream_skip_to(&reader->stream, summary->end);
    return COVEY_OK;
}

static covey_status take_range(void *user, size_t range, cursor result, covey_error *error)
{
    const sharing *self = user;
    csv_reader *reader = self->reader;
    range_summary summary;
    cursor_copy(&result, &summary, sizeof summary);
    if (!result.failed) {
        TRY(catch_up(reader, summary.start, error));
        if (stands_before_record(reader, summary.start))
            TRY(feed_range(reader, &summary, result, error));
    }
    TRY(catch_up(reader, range_start(self, range + 1), error));
    collector_progress(reader->rows.into,
                       (double)range_start(self, range + 1) / (double)reader->file_bytes);
    return csv_report_fault(reader, error);
}

/* Reads on to the end of the file or to a fault, or does nothing where helpers are of no use. */
static covey_status read_shared(csv_reader *reader, const char *path, covey_error *error)
{
    const collector *into = reader->rows.into;
    const range_helpers *helpers = into->options->helpers;
    if (!helpers || into->wanted || csv_has_ended(reader) || !text_stream_is_plain(&reader->stream))
        return COVEY_OK;
    size_t suitable = size_max(RANGE_BYTES, into->width * RANGE_BYTES_PER_COLUMN);
    sharing self = {reader, text_stream_tell(&reader->stream),
                    helpers->range_bytes ? helpers->range_bytes : suitable};
    if (self.origin + FEWEST_RANGES * self.range_bytes > reader->file_bytes)
        return COVEY_OK;
    range_pass pass = {.path = path,
                       .count = divide_up(reader->file_bytes - self.origin, self.range_bytes),
                       .reader_bytes = preparation_bytes(into->width),
                       .result_bytes = self.range_bytes * RESULT_BYTES_PER_BYTE,
                       .order = order_range,
                       .take = take_range,
                       .user = &self};
    return helpers->run(helpers->user, &pass, error);
}

static covey_status read_rows(csv_reader *reader, const char *path, covey_error *error)
{
    TRY(csv_read_head(reader, error));
    TRY(read_shared(reader, path, error));
    while (!csv_has_ended(reader)) {
        TRY(csv_read_on(reader, SIZE_MAX, error));
        collector_progress(reader->rows.into,
                           (double)text_stream_tell(&reader->stream) / (double)reader->file_bytes);
    }
    TRY(csv_report_fault(reader, error));
    csv_tell_of_skipped_rows(&reader->rows);
    return COVEY_OK;
}

static covey_status feed(const covey_table *table, collector *into, covey_error *error)
{
    file opened = {.descriptor = STDIN_FILENO};
    if (!table->is_stream)
        TRY(file_open(&opened, table->file, error));
    csv_reader reader = {.rows.into = into, .file_bytes = file_size(&opened)};
    into->context.has_lines = true;
    covey_status status =
        text_stream_open(&reader.stream, opened.descriptor, into->options->encoding, error);
    if (status == COVEY_OK)
        status = read_rows(&reader, table->file, error);
    csv_reader_release(&reader);
    file_release(&opened);
    return status;
}

const source_kind csv_source = {.check_path = source_check_readable, .feed = feed};
