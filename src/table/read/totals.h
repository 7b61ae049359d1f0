/* Telling a row of totals from a row of data, by the sums of the rows above it. */
#ifndef COVEY_TABLE_READ_TOTALS_H
#define COVEY_TABLE_READ_TOTALS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    double sum, magnitude; /* of a column's cells, and of their absolute values */
} column_total;

/* Adds `width` cells of each of the rows, which are `stride` cells apart. */
void totals_accumulate(column_total *totals, const double *cells, size_t rows, size_t width,
                       size_t stride);

/* What the cells of one row suggest. Set `rows`, and zero the rest. */
typedef struct {
    uint64_t rows; /* above it */
    size_t numbers, sums, giants, blanks;
} totals_evidence;

void totals_weigh(totals_evidence *evidence, column_total above, double number);

/* Most of its numbers are sums, over enough rows that this is no chance. */
bool totals_are_evident(const totals_evidence *evidence, bool is_labelled);

/* Enough for a last row that is labelled so: spreadsheets sum some columns, leave others blank,
 * and go out of date. */
bool totals_are_likely(const totals_evidence *evidence);

#endif
