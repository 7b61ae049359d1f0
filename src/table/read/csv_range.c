#include "src/table/read/csv_range.h"

#include "src/table/read/csv_layout.h"

#include <string.h>

/* How far the last record may run past the end of its range, before it is left to the reader. */
enum { FIRST_OVERHANG = 1 << 12, OVERHANG_LIMIT = 1 << 23 };

/* Text is split a little at a time, so that its fields are converted while they are in the cache.
 */
enum { PIECE_BYTES = 1 << 15 };

#define NO_BORDER SIZE_MAX

typedef struct {
    const shared_task *task;
    range_rows rows;
    buffer text; /* from the byte before the range on */
} range_parser;

static size_t range_length(const range_parser *self)
{
    return self->rows.order.to - self->rows.order.from;
}

static bool holds_rest_of_file(const range_parser *self)
{
    return self->rows.order.from - 1 + self->text.size == self->rows.format.file_bytes;
}

static covey_status load_text(range_parser *self, size_t overhang, covey_error *error)
{
    uint64_t loaded = self->rows.order.from - 1 + self->text.size;
    uint64_t wanted = size_min(self->rows.order.to + overhang, self->rows.format.file_bytes);
    if (wanted <= loaded)
        return COVEY_OK;
    void *room = buffer_extend(&self->text, wanted - loaded, 1);
    return room ? file_read(self->task->source, loaded, room, wanted - loaded, error)
                : NO_MEMORY(error);
}

/* The first place in (from, limit] where a record may start, given the quoting before byte `from`.
 * A carriage return that may yet be joined by a line feed ends no range. */
static size_t find_border(const buffer *text, size_t from, size_t limit, bool quoted)
{
    for (size_t i = from; i < limit && i + 1 < text->size; i++) {
        uint8_t byte = text->data[i];
        quoted ^= byte == '"';
        if (!quoted && (byte == '\n' || (byte == '\r' && !strchr("\n \t", text->data[i + 1]))))
            return i + 1;
    }
    return NO_BORDER;
}

static bool has_odd_quotes(const uint8_t *text, size_t size)
{
    bool odd = false;
    const uint8_t *end = text + size;
    for (; (text = memchr(text, '"', (size_t)(end - text))); text++)
        odd = !odd;
    return odd;
}

/* Where the next range starts, if this one starts at `start`. */
static covey_status find_end(range_parser *self, size_t start, size_t *end, covey_error *error)
{
    size_t last = range_length(self);
    bool quoted = has_odd_quotes(self->text.data + start, last - start);
    *end = NO_BORDER;
    for (size_t overhang = FIRST_OVERHANG; *end == NO_BORDER && overhang <= OVERHANG_LIMIT;
         overhang *= 2) {
        TRY(load_text(self, overhang, error));
        *end = find_border(&self->text, last, self->text.size, quoted);
        if (*end == NO_BORDER && holds_rest_of_file(self))
            *end = self->text.size;
    }
    return COVEY_OK;
}

static bool is_usual(const range_parser *self, const csv_splitter *splitter,
                     const csv_record *record)
{
    size_t expected = self->rows.format.field_count;
    return csv_count_fields(splitter, record, expected) == expected &&
           empty_rows(&record->above, expected) == 0 &&
           !csv_may_be_header(&self->rows.names, splitter, record) &&
           (self->rows.order.totals_are_data || !csv_is_labelled_as_totals(splitter, record));
}

/* The last row of a file may hold totals, which only the reader can tell. */
static bool precedes_a_value(const range_parser *self, size_t end)
{
    while (end < self->text.size && ((char)self->text.data[end] == self->rows.format.delimiter ||
                                     strchr("\r\n\t \"", self->text.data[end])))
        end++;
    return end < self->text.size;
}

static bool convert_record(range_parser *self, const csv_splitter *splitter,
                           const csv_record *record)
{
    const range_format *format = &self->rows.format;
    size_t first = record->first + format->field_count - format->column_count;
    const size_t *starts = BUFFER_ITEMS(&splitter->starts, size_t) + first;
    for (size_t c = 0; c < format->column_count; c++)
        self->rows.texts[c] = (const char *)splitter->texts.data + starts[c];
    return range_rows_add(&self->rows, record->line);
}

static bool convert_records(range_parser *self, csv_splitter *splitter)
{
    for (size_t i = 0; i < splitter_count(splitter); i++)
        if (!is_usual(self, splitter, splitter_record(splitter, i)) ||
            !convert_record(self, splitter, splitter_record(splitter, i)))
            return false;
    splitter_drop(splitter, splitter_count(splitter));
    return !splitter->fault;
}

static covey_status convert_text(range_parser *self, size_t start, size_t end, bool *usual,
                                 covey_error *error)
{
    csv_splitter splitter;
    splitter_start(&splitter, self->rows.format.delimiter);
    covey_status status = COVEY_OK;
    *usual = !memchr(self->text.data + start, 0, end - start) && precedes_a_value(self, end);
    for (size_t at = start; *usual && at < end; at += PIECE_BYTES) {
        size_t size = size_min(PIECE_BYTES, end - at);
        status = splitter_feed(&splitter, self->text.data + at, size, at + size == end, error);
        *usual = status == COVEY_OK && convert_records(self, &splitter);
    }
    self->rows.summary.lines = splitter.line - 1;
    *usual &= empty_rows(&splitter.open.above, self->rows.format.field_count) == 0;
    splitter_release(&splitter);
    return status;
}

/* Leaves the result empty unless the range makes sense with this quoting at its start. */
static covey_status try_parsing(range_parser *self, bool quoted, covey_error *error)
{
    TRY(range_rows_start(&self->rows, self->task, error));
    TRY(load_text(self, FIRST_OVERHANG, error));
    size_t start = find_border(&self->text, 0, range_length(self), quoted), end = NO_BORDER;
    if (start != NO_BORDER)
        TRY(find_end(self, start, &end, error));
    if (end == NO_BORDER)
        return COVEY_OK;
    bool usual;
    self->rows.summary.start = self->rows.order.from - 1 + start;
    self->rows.summary.end = self->rows.order.from - 1 + end;
    TRY(convert_text(self, start, end, &usual, error));
    return usual ? range_rows_finish(&self->rows, self->task, error) : COVEY_OK;
}

covey_status csv_range_parse(const shared_task *task, covey_error *error)
{
    range_parser parser = {.task = task};
    covey_status status = COVEY_OK;
    for (int quoted = 0; quoted < 2 && status == COVEY_OK && task->result->size == 0; quoted++) {
        parser.rows = (range_rows){0};
        status = try_parsing(&parser, quoted, error);
        range_rows_release(&parser.rows);
    }
    buffer_release(&parser.text);
    return status;
}
