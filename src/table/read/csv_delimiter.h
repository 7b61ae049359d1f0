/* Finding what separates the fields of a CSV file, from its head. */
#ifndef COVEY_TABLE_READ_CSV_DELIMITER_H
#define COVEY_TABLE_READ_CSV_DELIMITER_H

#include "src/table/read/csv_records.h"
#include "src/table/read/read_options.h"

enum { HEAD_RECORDS = 64 };

static inline size_t head_count(const csv_splitter *head)
{
    return size_min(splitter_count(head), HEAD_RECORDS);
}

/* The commonest number of fields above 1, or else 1. */
size_t head_usual_width(const csv_splitter *head, size_t *records_with_it);

/* `whole` says that `text` is all of the file. */
covey_status csv_choose_delimiter(const read_options *options, const char *text, size_t size,
                                  bool whole, char *delimiter, covey_error *error);

#endif
