/* Which records of a CSV file are rows of data, and which are units, totals or further headers. */
#ifndef COVEY_TABLE_READ_CSV_ROWS_H
#define COVEY_TABLE_READ_CSV_ROWS_H

#include "src/table/read/csv_layout.h"

/* Set `into`, and zero the rest. */
typedef struct {
    collector *into;
    csv_splitter splitter; /* the records that have yet to be fed */
    arena memory;
    csv_layout layout;
    bool totals_are_data; /* a row other than the last starts with a word such as "Total" */
    lexicon names;        /* empty unless the header can be told from a row */
    size_t *fields;       /* that hold each column, as the latest header has them */
    bool is_reordered;    /* they are not the first header's */
    size_t *named_fields; /* the same, by a record that may be a further header */
    const char **texts;   /* of the columns, in the record at hand */
    sighting repeated_headers, hollow_rows;
} csv_rows;

/* Once the splitter holds the head: finds the columns, and drops what precedes the rows. */
covey_status csv_start_rows(csv_rows *self, covey_error *error);

/* Feeds the complete records and the empty lines after them, or else leaves the newest waiting.
 * `are_last` says that the file ends with them. */
covey_status csv_feed_records(csv_rows *self, bool all, bool are_last, covey_error *error);

void csv_tell_of_skipped_rows(const csv_rows *self);
void csv_rows_release(csv_rows *self);

#endif
