/* The one reader of a CSV file, which takes its bytes in order and splits them into records. */
#ifndef COVEY_TABLE_READ_CSV_READER_H
#define COVEY_TABLE_READ_CSV_READER_H

#include "src/table/read/csv_rows.h"
#include "src/table/read/text_stream.h"

/* Set `rows.into`, open the stream, and zero the rest. */
typedef struct {
    csv_rows rows;
    text_stream stream;
    uint64_t file_bytes;
    buffer block;
} csv_reader;

static inline bool csv_has_ended(const csv_reader *reader)
{
    return reader->stream.ended || reader->rows.splitter.fault;
}

/* Fails if the text has ended at a fault. */
covey_status csv_report_fault(const csv_reader *reader, covey_error *error);

/* Reads enough to know the columns, and feeds the rows that came with that. */
covey_status csv_read_head(csv_reader *reader, covey_error *error);

/* Reads up to `most` more bytes, and feeds their records. The newest waits if it may be a
 * last row of totals. */
covey_status csv_read_on(csv_reader *reader, size_t most, covey_error *error);

void csv_reader_release(csv_reader *reader);

#endif
