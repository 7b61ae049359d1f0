/* Dates and times as people write them. */
#ifndef COVEY_TABLE_PARSE_DATES_H
#define COVEY_TABLE_PARSE_DATES_H

#include "src/table/column.h"

typedef enum { NOT_A_DATE, DATE_READ, DATE_AMBIGUOUS } date_outcome;

/* What a column's dates have shown of how they are written. A zeroed style knows nothing. */
typedef struct {
    date_order order;
    int first_year; /* of the hundred that two digits can mean; 0 for 1969, as in POSIX */

    /* Sets of bits: the years that had two digits, and the days of such dates. */
    uint64_t short_years[2];
    uint32_t their_days;
    bool has_dashes; /* between their parts, as in ISO 8601 */
} date_style;

/* Reads all of `text` into Unix seconds; a time without a zone is in UTC. While the order is
 * unknown, 01/02/2024 is ambiguous, and a date such as 31/01/2024 sets it. */
date_outcome date_read(const char *text, date_style *style, double *seconds);

/* The style in which to read more dates of a known column. */
date_style date_style_of(const column *known);

/* Starts the hundred years in the widest gap between those that were read, so that 55 and 75 stay
 * in order. True if that changes one of them. */
bool date_settle_century(date_style *style);

/* True when dates such as 21/09/15 vary more like years first than like days first. */
bool date_may_start_with_year(const date_style *style);

/* True also for dates that date_read() refuses, such as 2023-02-29. */
bool date_is_suggested(const char *text);

/* True for text that may be a date or a time in a form of its own, such as 10JAN24 or 12:30. */
bool date_is_resembled(const char *text);

#endif
