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

/* Only the reader can judge the last row, so the ranges stop this short of the end. */
enum { TAIL_BYTES = 1 << 13 };

/* Two bytes of text can make a double, a deferred_cell and a text. */
enum { RESULT_BYTES_PER_BYTE = 11 };

typedef struct {
    csv_reader *reader;
    uint64_t origin, end; /* of the ranges */
    size_t range_bytes;
    buffer patches;
} sharing;

static uint64_t range_start(const sharing *self, size_t range)
{
    return size_min(self->origin + range * self->range_bytes, self->end);
}

static size_t field_count(const csv_reader *reader)
{
    return reader->rows.layout.first_field + reader->rows.into->source_count;
}

static void write_format(const csv_reader *reader, buffer *common)
{
    const collector *into = reader->rows.into;
    range_format format = {.file_bytes = reader->file_bytes,
                           .field_count = (uint32_t)field_count(reader),
                           .column_count = (uint32_t)into->source_count,
                           .name_count = (uint32_t)reader->rows.names.count,
                           .key_count = (uint32_t)into->key_count,
                           .width = (uint32_t)into->width,
                           .kept_count = (uint32_t)into->kept.names.count,
                           .delimiter = into->context.spelling.delimiter,
                           .has_totals = into->totals != NULL};
    buffer_put(common, &format, 1, sizeof format);
    const char *name = (const char *)reader->rows.names.texts.data;
    for (size_t i = 0; i < format.name_count; i++, name += strlen(name) + 1)
        buffer_put_string(common, name);
    for (size_t k = 0; k < into->key_count; k++)
        buffer_put_string(common, into->keys[k].value);
    for (size_t c = 0; c < into->width; c++)
        speller_write(&into->readers[c], common);
    buffer_put(common, into->first_cell, into->source_count + into->key_count, sizeof(size_t));
    buffer_put(common, into->kept.sources, format.kept_count, sizeof(size_t));
}

/* A row has a byte for each field at least. */
static uint64_t slot_bytes(const sharing *self)
{
    const collector *into = self->reader->rows.into;
    size_t rows = self->range_bytes / field_count(self->reader) + 1;
    return rows * into->width * sizeof(double) +
           size_min(into->kept.names.count, 2) * 2 * self->range_bytes;
}

static void order_range(void *user, size_t range, buffer *order)
{
    const sharing *self = user;
    const collector *into = self->reader->rows.into;
    range_order head = {.from = range_start(self, range),
                        .to = range_start(self, range + 1),
                        .slot = spill_reserve(into->parked, slot_bytes(self)),
                        .totals_are_data = self->reader->rows.totals_are_data};
    buffer_put(order, &head, 1, sizeof head);
    shortcut *shortcuts = buffer_extend(order, into->width, sizeof *shortcuts);
    for (size_t c = 0; shortcuts && c < into->width; c++)
        shortcuts[c] = interpreter_shortcut(&into->readers[c]);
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

static covey_status settle_deferred(sharing *self, const deferred_cell *deferred, size_t count,
                                    const char *text, covey_error *error)
{
    collector *into = self->reader->rows.into;
    self->patches.size = 0;
    for (const deferred_cell *each = deferred; each < deferred + count; each++) {
        size_t index = each->cell % into->width;
        uint64_t line = self->reader->rows.splitter.line + each->line;
        spill_patch patch = {.cell = each->cell, .is_code = each->uses > 0};
        TRY(interpret_text(&into->readers[index], &into->context, text,
                           lasting_position(&into->context, line), &patch.value, error));
        if (each->uses > 1)
            interpret_again(&into->readers[index], patch.value, each->uses - 1);
        if (into->totals && !patch.is_code)
            totals_accumulate(&into->totals[index], &patch.value, 1, 1, 1);
        buffer_put(&self->patches, &patch, 1, sizeof patch);
        text += strlen(text) + 1;
    }
    return COVEY_OK;
}

static covey_status adopt_rows(sharing *self, const range_summary *summary, cursor body,
                               covey_error *error)
{
    collector *into = self->reader->rows.into;
    const column_total *totals = cursor_take(&body, into->totals ? into->width : 0, sizeof *totals);
    const uint32_t *fitting = cursor_take(&body, into->width, sizeof *fitting);
    const uint32_t *text_widths = cursor_take(&body, into->kept.names.count, sizeof *text_widths);
    const deferred_cell *deferred = cursor_take(&body, summary->deferred_count, sizeof *deferred);
    if (body.failed)
        return FAIL(error, COVEY_FAILED, "a parsed part of %s is damaged", into->context.source);
    TRY(collector_flush(into, error));
    TRY(settle_deferred(self, deferred, summary->deferred_count, (const char *)body.next, error));
    for (size_t c = 0; c < into->width; c++)
        into->readers[c].seen.fitting += fitting[c];
    for (size_t c = 0; into->totals && c < into->width; c++) {
        into->totals[c].sum += totals[c].sum;
        into->totals[c].magnitude += totals[c].magnitude;
    }
    into->rows += summary->piece.rows;
    return spill_adopt(into->parked, summary->piece, into->width, &self->patches, text_widths,
                       error);
}

static covey_status feed_range(sharing *self, const range_summary *summary, cursor body,
                               covey_error *error)
{
    csv_reader *reader = self->reader;
    if (summary->piece.rows > 0)
        TRY(csv_feed_records(&reader->rows, true, false, error));
    if (reader->rows.is_reordered) /* by the header that was waiting, or an earlier one */
        return COVEY_OK;
    if (summary->piece.rows > 0)
        TRY(adopt_rows(self, summary, body, error));
    splitter_skip(&reader->rows.splitter, summary->lines);
    text_stream_skip_to(&reader->stream, summary->end);
    return COVEY_OK;
}

static covey_status take_range(void *user, size_t range, cursor result, covey_error *error)
{
    sharing *self = user;
    csv_reader *reader = self->reader;
    range_summary summary;
    cursor_copy(&result, &summary, sizeof summary);
    if (!result.failed) {
        TRY(catch_up(reader, summary.start, error));
        if (stands_before_record(reader, summary.start))
            TRY(feed_range(self, &summary, result, error));
    }
    TRY(catch_up(reader, range_start(self, range + 1), error));
    collector_progress(reader->rows.into,
                       (double)range_start(self, range + 1) / (double)reader->file_bytes);
    return csv_report_fault(reader, error);
}

static bool can_be_helped(const csv_reader *reader, const file *source)
{
    const collector *into = reader->rows.into;
    if (!into->options->helpers || !into->parked || !source->path || !into->next_cell ||
        csv_has_ended(reader) || !text_stream_is_plain(&reader->stream))
        return false;
    for (size_t c = 0; c < into->width; c++)
        if (into->next_cell[c] < into->width)
            return false;
    return into->width > 0;
}

/* Reads on to the tail of the file or to a fault, or does nothing where helpers are of no use. */
static covey_status read_shared(csv_reader *reader, const file *source, covey_error *error)
{
    const collector *into = reader->rows.into;
    const table_helpers *helpers = into->options->helpers;
    if (!can_be_helped(reader, source))
        return COVEY_OK;
    size_t suitable = size_max(RANGE_BYTES, into->source_count * RANGE_BYTES_PER_COLUMN);
    sharing self = {.reader = reader,
                    .origin = text_stream_tell(&reader->stream),
                    .range_bytes = helpers->task_bytes ? helpers->task_bytes : suitable};
    if (self.origin + FEWEST_RANGES * self.range_bytes > reader->file_bytes)
        return COVEY_OK;
    self.end = reader->file_bytes - size_min(TAIL_BYTES, self.range_bytes / 2);
    shared_pass pass = {.run = csv_range_parse,
                        .count = divide_up(self.end - self.origin, self.range_bytes),
                        .parked = into->parked,
                        .source = source,
                        .owner_bytes = preparation_bytes(into->width),
                        .task_bytes = self.range_bytes * RESULT_BYTES_PER_BYTE,
                        .order = order_range,
                        .take = take_range,
                        .user = &self};
    write_format(reader, &pass.common);
    covey_status status = pass_offer(helpers, &pass, &(bool){false}, error);
    buffer_release(&self.patches);
    return status;
}

static covey_status read_rows(csv_reader *reader, const file *source, covey_error *error)
{
    TRY(csv_read_head(reader, error));
    TRY(read_shared(reader, source, error));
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
        status = read_rows(&reader, &opened, error);
    csv_reader_release(&reader);
    file_release(&opened);
    return status;
}

const source_kind csv_source = {.check_path = source_check_readable, .feed = feed};
