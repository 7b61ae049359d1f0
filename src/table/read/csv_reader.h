/* The one reader of a CSV file: csv_feed.c reads the bytes in order, csv_rows.c decides which
 * records are rows of data, and csv_sharing.c lets it skip those that were parsed elsewhere. */
#ifndef COVEY_TABLE_READ_CSV_READER_H
#define COVEY_TABLE_READ_CSV_READER_H

#include "src/table/read/csv_layout.h"
#include "src/table/read/text_stream.h"

typedef struct {
    collector *into;
    text_stream stream;
    uint64_t file_bytes;
    buffer block;
    csv_splitter splitter;
    arena memory;
    csv_layout layout;
    bool totals_are_data; /* a row other than the last starts with a word such as "Total" */
    lexicon names;        /* empty unless the header can be told from a row */
    size_t *fields;       /* that hold each column, as the latest header has them */
    bool is_reordered;    /* they are not the first header's */
    size_t *starts;       /* of the columns of one such row */
    sighting repeated_headers, hollow_rows;
} csv_reader;

static inline bool csv_has_ended(const csv_reader *reader)
{
    return reader->stream.ended || reader->splitter.fault;
}

static inline bool csv_has_ended_well(const csv_reader *reader)
{
    return reader->stream.ended && !reader->stream.fault && !reader->splitter.fault;
}

/* Fails if the text has ended at a fault. */
covey_status csv_report_fault(const csv_reader *reader, covey_error *error);

/* Reads up to `most` more bytes, and feeds their records. The newest waits if it may be a
 * last row of totals. */
covey_status csv_read_on(csv_reader *reader, size_t most, covey_error *error);

/* Once the collector has begun: looks ahead through the head, and drops what precedes its rows. */
covey_status csv_start_rows(csv_reader *reader, covey_error *error);

/* Feeds the complete records and the empty lines after them, or else leaves the newest waiting. */
covey_status csv_feed_records(csv_reader *reader, bool all, covey_error *error);

void csv_tell_of_skipped_rows(const csv_reader *reader);

/* Reads on to the end of the file or to a fault, with the helpers that the options name. It does
 * nothing where they can't help. */
covey_status csv_read_shared(csv_reader *reader, covey_error *error);

#endif
