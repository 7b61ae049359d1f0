/* Choosing a numeric column's bins and statistics from a sample. */
#ifndef COVEY_TABLE_BIN_FIT_H
#define COVEY_TABLE_BIN_FIT_H

#include "src/table/column.h"

typedef struct {
    const double *cells; /* the sample is cells[i * stride], for i below `count` */
    size_t count, stride;
    double lowest, highest; /* of the whole column, so that rare extremes get bins; or NaN */
} column_sample;

/* Sets the edges, which live in `memory`, and the statistics. Bins hold about equal shares of the
 * sample, and a frequent value has one to itself. */
covey_status column_fit_bins(column *described, const column_sample *sample, arena *memory,
                             covey_error *error);

#endif
