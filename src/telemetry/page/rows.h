/* Which ranks share a row of the timeline and the heat maps. In a small job, none do.
 *
 * In a large one, the healthy ranks of each block of neighbours share a row, and each outlier has
 * its own. Beyond MOST_LONE_OUTLIERS, the mildest share one with the other outliers of their block.
 * So an outlier is never averaged with a healthy rank. */
#ifndef COVEY_TELEMETRY_PAGE_ROWS_H
#define COVEY_TELEMETRY_PAGE_ROWS_H

#include "src/telemetry/analysis/analysis.h"

enum { MOST_PLAIN_ROWS = 512, POOLED_ROWS = 256, MOST_LONE_OUTLIERS = 2048 };

typedef struct {
    size_t ranks, threads;
    bool is_outlier;
} chart_row;

typedef struct {
    uint32_t *row_of_rank;
    chart_row *rows;
    size_t count;
    size_t lone_count; /* of the rows with one rank */
    size_t block;      /* ranks in a block */
} row_layout;

covey_status rows_lay_out(const studied_run *studied, arena *memory, row_layout *layout,
                          covey_error *error);

#endif
