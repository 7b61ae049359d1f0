/* Finding the header and the first row of data in the head of a CSV file, and
 * judging the rows below it. */
#ifndef COVEY_TABLE_READ_CSV_LAYOUT_H
#define COVEY_TABLE_READ_CSV_LAYOUT_H

#include "src/table/read/csv_delimiter.h"
#include "src/table/read/matching.h"

#define BYTE_ORDER_MARK "\ufeff"

typedef struct {
    size_t first_record; /* of data */
    size_t first_field;  /* 1 where each row starts with an index that is not a column */
    source_column *columns;
    size_t column_count;
    bool has_distinct_header; /* it is unlike any row of data */
    bool has_numbers_as_names;
    bool may_start_with_units; /* the first record has words or dashes where others have values */
} csv_layout;

/* `head` holds at least one record. The columns live in `memory`. Whatever is passed over is told
 * to the user. */
covey_status csv_find_layout(const csv_splitter *head, const reading *context, bool has_header,
                             arena *memory, csv_layout *layout, covey_error *error);

size_t csv_first_filled(const csv_splitter *splitter, const csv_record *record);

/* True when the first field that holds anything is a word such as "Total". */
bool csv_is_labelled_as_totals(const csv_splitter *splitter, const csv_record *record);

/* Looks a field up among the names of a header. A joined file may keep its byte order mark. */
bool csv_find_name(const lexicon *names, const char *text, uint32_t *index);

/* A quick test that a further header passes, as where files were joined, and few rows do. */
bool csv_may_be_header(const lexicon *names, const csv_splitter *splitter,
                       const csv_record *record);

/* Blank fields at the end count only up to the `expected` number. */
size_t csv_count_fields(const csv_splitter *splitter, const csv_record *record, size_t expected);

#endif
