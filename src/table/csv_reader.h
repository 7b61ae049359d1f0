/* The one reader of a CSV file: what csv_feed.c, which reads the bytes in order, shares with
 * csv_sharing.c, which lets it skip those that were parsed elsewhere. */
#ifndef COVEY_TABLE_CSV_READER_H
#define COVEY_TABLE_CSV_READER_H

#include "src/table/csv_layout.h"
#include "src/table/text_stream.h"

typedef struct {
    collector *into;
    text_stream stream;
    uint64_t file_bytes;
    buffer block;
    char delimiter;
    csv_splitter splitter;
    arena memory;
    csv_layout layout;
    bool totals_are_data; /* a row other than the last starts with a word such as "Total" */
    sighting repeated_headers;
    sighting gaps; /* rows after a blank line, in a table of one column */
} csv_reader;

static inline bool csv_has_ended(const csv_reader *reader)
{
    return reader->stream.ended || reader->splitter.fault;
}

/* Fails if the text has ended at a fault. */
covey_status csv_report_fault(const csv_reader *reader, covey_error *error);

/* Reads up to `most` more bytes, and feeds their records but the newest, which may be the last. */
covey_status csv_read_on(csv_reader *reader, size_t most, covey_error *error);

/* Feeds that newest record too, now that rows are known to follow it. */
covey_status csv_feed_waiting(csv_reader *reader, covey_error *error);

/* Reads on to the end of the file or to a fault, with the helpers that the options name. It does
 * nothing where they can't help. */
covey_status csv_read_shared(csv_reader *reader, covey_error *error);

#endif
