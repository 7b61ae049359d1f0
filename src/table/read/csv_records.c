#include "src/table/read/csv_records.h"

#include "src/table/parse/notation.h"

#include <stdlib.h>
#include <string.h>

enum { FIELD_GROWTH = 1 << 16 };

/* Keeps a quote that is never closed from swallowing the whole file. */
static void *grow_field(void *field, size_t size)
{
    return size <= FIELD_BYTE_LIMIT + FIELD_GROWTH ? realloc(field, size) : NULL;
}

void splitter_start(csv_splitter *splitter, char delimiter)
{
    *splitter =
        (csv_splitter){.line = 1, .open.line = 1, .is_aligned = delimiter == ALIGNING_SPACES};
    csv_init(&splitter->parser, CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL |
                                    (splitter->is_aligned ? CSV_EMPTY_IS_NULL : 0));
    csv_set_delim(&splitter->parser, splitter->is_aligned ? ' ' : (unsigned char)delimiter);
    csv_set_blk_size(&splitter->parser, FIELD_GROWTH);
    csv_set_realloc_func(&splitter->parser, grow_field);
}

static size_t count_line_breaks(const char *text, size_t length)
{
    size_t breaks = 0;
    for (size_t i = 0; i < length; i++)
        breaks += text[i] == '\r' || (text[i] == '\n' && (i == 0 || text[i - 1] != '\r'));
    return breaks;
}

/* libcsv gives NULL for what lies between two spaces, and an empty text for a pair of quotes. */
static bool passes_as_alignment(csv_record *open, const char *text, size_t length)
{
    bool starts_remark = open->count == 0 && length == 1 && *text == '#';
    open->is_remark |= starts_remark;
    open->indent += open->count == 0 && !text;
    return !text || starts_remark;
}

static void end_field(void *field, size_t length, void *user)
{
    csv_splitter *splitter = user;
    const char *text = field;
    if (splitter->is_aligned && passes_as_alignment(&splitter->open, text, length))
        return;
    if (splitter->has_quotes)
        splitter->line += count_line_breaks(text, length);
    if (length > 0 && ((signed char)text[0] <= ' ' || (signed char)text[length - 1] <= ' '))
        text = notation_trim(text, &length);
    size_t *start = buffer_extend(&splitter->starts, 1, sizeof *start);
    char *copy = buffer_extend(&splitter->texts, length + 1, 1);
    if (!start || !copy)
        return;
    *start = splitter->texts.size - length - 1;
    if (length > 0)
        memcpy(copy, text, length);
    copy[length] = '\0';
    splitter->open.count++;
    splitter->open.filled += length > 0;
}

static size_t text_start(const csv_splitter *splitter, size_t field)
{
    bool exists = field < BUFFER_COUNT(&splitter->starts, size_t);
    return exists ? BUFFER_ITEMS(&splitter->starts, size_t)[field] : splitter->texts.size;
}

static void end_record(int terminator, void *user)
{
    csv_splitter *splitter = user;
    csv_record *open = &splitter->open;
    bool ends_pair = terminator == '\n' && splitter->after_carriage_return && open->count == 0;
    empty_lines above = {0};
    splitter->line += !ends_pair;
    splitter->after_carriage_return = terminator == '\r';
    splitter->between_records = true;
    splitter->open_bytes = 0;
    if (open->filled > 0) {
        buffer_put(&splitter->records, open, 1, sizeof *open);
    } else {
        above = open->above;
        above.blank += open->count == 0 && !ends_pair;
        if (open->count > 0 && above.hollow++ == 0)
            above.first_hollow_line = open->line;
        splitter->texts.size = text_start(splitter, open->first);
        splitter->starts.size = open->first * sizeof(size_t);
    }
    *open = (csv_record){
        .line = splitter->line, .first = BUFFER_COUNT(&splitter->starts, size_t), .above = above};
}

static const char *find_fault(csv_splitter *splitter, bool parsed, bool last)
{
    if (!parsed && csv_error(&splitter->parser) == CSV_EPARSE)
        return "a quote is out of place. Put a field that has quotes within quotes and double its "
               "own, as in \"5\"\" disk\", or pass --delimiter if the fields are split wrongly.";
    if (!parsed)
        return "a field is longer than 1 MiB, which is the limit. Is a closing quote missing?";
    if (splitter->open.count > 2 * COLUMN_LIMIT || splitter->open_bytes > RECORD_BYTE_LIMIT)
        return "a row is beyond the limits of 262,144 columns and 256 MiB.";
    if (last && csv_fini(&splitter->parser, end_field, end_record, splitter) != 0)
        return "a quote is never closed. Is the file cut short?";
    return NULL;
}

covey_status splitter_feed(csv_splitter *splitter, const void *text, size_t size, bool last,
                           covey_error *error)
{
    splitter->has_quotes |= memchr(text, '"', size) != NULL;
    splitter->between_records = false;
    splitter->open_bytes += size;
    bool parsed = csv_parse(&splitter->parser, text, size, end_field, end_record, splitter) == size;
    splitter->between_records &= size == 1;
    splitter->fault = find_fault(splitter, parsed, last);
    bool failed = splitter->texts.failed || splitter->starts.failed || splitter->records.failed;
    return failed ? NO_MEMORY(error) : COVEY_OK;
}

static void drop_front(buffer *bytes, size_t size)
{
    bytes->size -= size;
    memmove(bytes->data, bytes->data + size, bytes->size);
}

void splitter_drop(csv_splitter *splitter, size_t count)
{
    if (count == 0)
        return;
    const csv_record *newest = splitter_record(splitter, count - 1);
    size_t fields = newest->first + newest->count, bytes = text_start(splitter, fields);
    drop_front(&splitter->texts, bytes);
    drop_front(&splitter->starts, fields * sizeof(size_t));
    drop_front(&splitter->records, count * sizeof(csv_record));
    for (size_t i = 0; i < BUFFER_COUNT(&splitter->starts, size_t); i++)
        BUFFER_ITEMS(&splitter->starts, size_t)[i] -= bytes;
    for (size_t i = 0; i < splitter_count(splitter); i++)
        BUFFER_ITEMS(&splitter->records, csv_record)[i].first -= fields;
    splitter->open.first -= fields;
}

void splitter_skip(csv_splitter *splitter, uint64_t lines)
{
    splitter->line += lines;
    splitter->open.line = splitter->line;
    splitter->after_carriage_return = false;
}

void splitter_release(csv_splitter *splitter)
{
    csv_free(&splitter->parser);
    buffer_release(&splitter->texts);
    buffer_release(&splitter->starts);
    buffer_release(&splitter->records);
}
