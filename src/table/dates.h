/* Dates and times as people write them. */
#ifndef COVEY_TABLE_DATES_H
#define COVEY_TABLE_DATES_H

#include "src/table/schema.h"

typedef enum { NOT_A_DATE, DATE_READ, DATE_AMBIGUOUS } date_outcome;

/* Reads all of `text` into Unix seconds; a time without a zone is in UTC. While `*order` is
 * unknown, 01/02/2024 is ambiguous, and a date such as 31/01/2024 sets it. */
date_outcome date_read(const char *text, date_order *order, double *seconds);

/* True also for spellings that date_read() refuses, such as years of two digits. */
bool date_is_suggested(const char *text);

/* True for text that may be a date or a time in a form of its own, such as 10JAN24 or 12:30. */
bool date_is_resembled(const char *text);

#endif
