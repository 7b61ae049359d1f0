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
    const file *source;
    range_order order;
    lexicon names; /* of the header */
    const shortcut *shortcuts;
    interpreter speller; /* only for its spelling */
    arena memory;

    buffer text; /* from the byte before the range on */
    range_summary summary;
    uint32_t *fitting;
    buffer *result;
    buffer deferred, deferred_texts;
} range_parser;

static covey_status read_order(range_parser *self, cursor order, covey_error *error)
{
    cursor_copy(&order, &self->order, sizeof self->order);
    for (uint32_t i = 0; i < self->order.name_count; i++)
        TRY(lexicon_add(&self->names, cursor_string(&order), i, error));
    notation spelling = self->order.spelling;
    spelling.na.items = ARENA_ARRAY(&self->memory, const char *, spelling.na.count);
    self->fitting = ARENA_ARRAY(&self->memory, uint32_t, self->order.column_count);
    if (self->memory.failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < spelling.na.count; i++)
        spelling.na.items[i] = cursor_string(&order);
    self->shortcuts = cursor_take(&order, self->order.column_count, sizeof(shortcut));
    if (!cursor_finished(&order))
        return FAIL(error, COVEY_FAILED, "an order to parse %s is damaged", self->source->path);
    return interpreter_set_spelling(&self->speller, &spelling, (text_list){0}, &self->memory,
                                    error);
}

static size_t range_length(const range_parser *self)
{
    return self->order.to - self->order.from;
}

static bool holds_rest_of_file(const range_parser *self)
{
    return self->order.from - 1 + self->text.size == self->order.file_bytes;
}

static covey_status load_text(range_parser *self, size_t overhang, covey_error *error)
{
    uint64_t loaded = self->order.from - 1 + self->text.size;
    uint64_t wanted = size_min(self->order.to + overhang, self->order.file_bytes);
    if (wanted <= loaded)
        return COVEY_OK;
    void *room = buffer_extend(&self->text, wanted - loaded, 1);
    return room ? file_read(self->source, loaded, room, wanted - loaded, error) : NO_MEMORY(error);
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
    size_t expected = self->order.field_count;
    return csv_count_fields(splitter, record, expected) == expected &&
           empty_rows(&record->above, expected) == 0 &&
           !csv_may_be_header(&self->names, splitter, record) &&
           (self->order.totals_are_data || !csv_is_labelled_as_totals(splitter, record));
}

/* The last row of a file may hold totals, which only the reader can tell. */
static bool precedes_a_value(const range_parser *self, size_t end)
{
    while (end < self->text.size && ((char)self->text.data[end] == self->order.spelling.delimiter ||
                                     strchr("\r\n\t \"", self->text.data[end])))
        end++;
    return end < self->text.size;
}

static void defer(range_parser *self, size_t index, uint64_t line, const char *text)
{
    deferred_cell *added = buffer_extend(&self->deferred, 1, sizeof *added);
    if (added)
        *added = (deferred_cell){(uint32_t)(self->summary.rows * self->order.column_count + index),
                                 (uint32_t)(line - 1)};
    buffer_put(&self->deferred_texts, text, strlen(text) + 1, 1);
    self->summary.deferred_count++;
}

static void convert_record(range_parser *self, const csv_splitter *splitter,
                           const csv_record *record)
{
    size_t width = self->order.column_count;
    double *cells = buffer_extend(self->result, width, sizeof *cells);
    size_t first = record->first + self->order.field_count - width;
    const size_t *starts = BUFFER_ITEMS(&splitter->starts, size_t) + first;
    for (size_t c = 0; cells && c < width; c++) {
        const char *text = (const char *)splitter->texts.data + starts[c];
        if (!interpret_ahead(&self->speller, &self->shortcuts[c], text, &cells[c],
                             &self->fitting[c]))
            defer(self, c, record->line, text);
    }
    self->summary.rows++;
}

static bool convert_records(range_parser *self, csv_splitter *splitter)
{
    for (size_t i = 0; i < splitter_count(splitter); i++) {
        if (!is_usual(self, splitter, splitter_record(splitter, i)))
            return false;
        convert_record(self, splitter, splitter_record(splitter, i));
    }
    splitter_drop(splitter, splitter_count(splitter));
    return !splitter->fault;
}

static covey_status convert_text(range_parser *self, size_t start, size_t end, bool *usual,
                                 covey_error *error)
{
    csv_splitter splitter;
    splitter_start(&splitter, self->order.spelling.delimiter);
    covey_status status = COVEY_OK;
    *usual = !memchr(self->text.data + start, 0, end - start) && precedes_a_value(self, end);
    for (size_t at = start; *usual && at < end; at += PIECE_BYTES) {
        size_t size = size_min(PIECE_BYTES, end - at);
        status = splitter_feed(&splitter, self->text.data + at, size, at + size == end, error);
        *usual = status == COVEY_OK && convert_records(self, &splitter);
    }
    self->summary.lines = splitter.line - 1;
    *usual &= empty_rows(&splitter.open.above, self->order.field_count) == 0;
    splitter_release(&splitter);
    return status;
}

static void begin_result(range_parser *self, size_t start, size_t end)
{
    uint64_t origin = self->order.from - 1;
    self->summary = (range_summary){.start = origin + start, .end = origin + end};
    self->deferred.size = self->deferred_texts.size = 0;
    memset(self->fitting, 0, self->order.column_count * sizeof *self->fitting);
    buffer_extend(self->result, 1, sizeof self->summary);
}

static covey_status finish_result(range_parser *self, covey_error *error)
{
    buffer_put(self->result, self->fitting, self->order.column_count, sizeof *self->fitting);
    buffer_put(self->result, self->deferred.data, self->deferred.size, 1);
    buffer_put(self->result, self->deferred_texts.data, self->deferred_texts.size, 1);
    if (self->result->failed || self->deferred.failed || self->deferred_texts.failed)
        return NO_MEMORY(error);
    memcpy(self->result->data, &self->summary, sizeof self->summary);
    return COVEY_OK;
}

/* Leaves the result empty unless the range makes sense with this quoting at its start. */
static covey_status try_parsing(range_parser *self, bool quoted, covey_error *error)
{
    size_t start = find_border(&self->text, 0, range_length(self), quoted), end = NO_BORDER;
    if (start != NO_BORDER)
        TRY(find_end(self, start, &end, error));
    if (end == NO_BORDER)
        return COVEY_OK;
    bool usual;
    begin_result(self, start, end);
    TRY(convert_text(self, start, end, &usual, error));
    if (usual)
        return finish_result(self, error);
    self->result->size = 0;
    return COVEY_OK;
}

static covey_status parse_range(range_parser *self, cursor order, covey_error *error)
{
    TRY(read_order(self, order, error));
    TRY(load_text(self, FIRST_OVERHANG, error));
    TRY(try_parsing(self, false, error));
    return self->result->size > 0 ? COVEY_OK : try_parsing(self, true, error);
}

covey_status csv_range_parse(const file *source, cursor order, buffer *result, covey_error *error)
{
    range_parser parser = {.source = source, .result = result};
    covey_status status = parse_range(&parser, order, error);
    lexicon_release(&parser.names);
    buffer_release(&parser.text);
    buffer_release(&parser.deferred);
    buffer_release(&parser.deferred_texts);
    arena_release(&parser.memory);
    return status;
}
