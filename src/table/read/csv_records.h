/* Splitting text into records and fields, with libcsv. It knows nothing of headers or files, so it
 * can start at any record. */
#ifndef COVEY_TABLE_READ_CSV_RECORDS_H
#define COVEY_TABLE_READ_CSV_RECORDS_H

#include "src/base/buffer.h"

#include <csv.h>

/* As a delimiter: any number of spaces, which align the columns. */
#define ALIGNING_SPACES '\n'

/* Lines without a value, which make no records. */
typedef struct {
    uint64_t blank, hollow; /* the latter have bare separators or quotes */
    uint64_t first_hollow_line;
} empty_lines;

/* The rows among them. In a table of one field, a blank line is a missing value. */
static inline uint64_t empty_rows(const empty_lines *lines, size_t fields)
{
    return lines->hollow + (fields == 1 ? lines->blank : 0);
}

typedef struct {
    uint64_t line;     /* where it starts */
    size_t first;      /* its first field among the starts */
    size_t count;      /* of fields */
    size_t filled;     /* fields that are not blank: at least one */
    empty_lines above; /* since the record before */
    uint32_t indent;   /* with ALIGNING_SPACES: those before its first field */
    bool is_remark;    /* likewise: it starts with a lone "#", which is no field */
} csv_record;

typedef struct {
    struct csv_parser parser;
    buffer texts;   /* the fields without the spaces around them, each ending in a zero */
    buffer starts;  /* of size_t: where each field is among the texts */
    buffer records; /* of csv_record: the complete ones */
    csv_record open;
    size_t open_bytes; /* of the texts that it spans, less the one in which it began */
    uint64_t line;
    bool is_aligned, has_quotes, after_carriage_return;
    bool between_records; /* the latest text was a single byte, and ended a line outside quotes */
    const char *fault;    /* what is wrong with the open record; nothing follows it */
} csv_splitter;

void splitter_start(csv_splitter *splitter, char delimiter);

/* `last` says that no text follows. Fails only without memory. */
covey_status splitter_feed(csv_splitter *splitter, const void *text, size_t size, bool last,
                           covey_error *error);

/* Forgets the first `count` complete records. */
void splitter_drop(csv_splitter *splitter, size_t count);

/* Accounts for whole records that were split elsewhere. */
void splitter_skip(csv_splitter *splitter, uint64_t lines);

void splitter_release(csv_splitter *splitter);

static inline size_t splitter_count(const csv_splitter *splitter)
{
    return BUFFER_COUNT(&splitter->records, csv_record);
}

static inline const csv_record *splitter_record(const csv_splitter *splitter, size_t index)
{
    return BUFFER_ITEMS(&splitter->records, csv_record) + index;
}

/* Blank for a field that the record doesn't have. */
static inline const char *splitter_field(const csv_splitter *splitter, const csv_record *record,
                                         size_t field)
{
    if (field >= record->count)
        return "";
    return (const char *)splitter->texts.data +
           BUFFER_ITEMS(&splitter->starts, size_t)[record->first + field];
}

#endif
