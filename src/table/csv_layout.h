/* Finding the delimiter, the header and the first row of data in the head of a CSV file, and
 * judging the rows below it. */
#ifndef COVEY_TABLE_CSV_LAYOUT_H
#define COVEY_TABLE_CSV_LAYOUT_H

#include "src/table/collector.h"
#include "src/table/csv_records.h"

enum { HEAD_RECORDS = 64 };

#define BYTE_ORDER_MARK "\ufeff"

/* `whole` says that `text` is all of the file. */
covey_status csv_choose_delimiter(const read_options *options, const char *text, size_t size,
                                  bool whole, char *delimiter, covey_error *error);

typedef struct {
    size_t first_record; /* of data */
    size_t first_field;  /* 1 where each row starts with an index that is not a column */
    source_column *columns;
    size_t column_count;
    const char *last_name; /* NULL unless the header is unlike any row of data */
} csv_layout;

/* `head` holds at least one record. The columns live in `memory`. Whatever is passed over is told
 * to the user. */
covey_status csv_find_layout(const csv_splitter *head, const reading *context, bool has_header,
                             arena *memory, csv_layout *layout, covey_error *error);

/* True when the first field that holds anything is a word such as "Total". */
bool csv_is_labelled_as_totals(const csv_splitter *splitter, const csv_record *record);

/* True for a further copy of the header, as where files were joined. */
bool csv_repeats_header(const csv_layout *layout, const csv_splitter *splitter,
                        const csv_record *record);

/* Blank fields at the end count only up to the `expected` number. */
size_t csv_count_fields(const csv_splitter *splitter, const csv_record *record, size_t expected);

#endif
