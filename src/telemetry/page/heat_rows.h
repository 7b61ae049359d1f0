/* The analysis's heat maps, with the rows of the page in place of ranks. */
#ifndef COVEY_TELEMETRY_PAGE_HEAT_ROWS_H
#define COVEY_TELEMETRY_PAGE_HEAT_ROWS_H

#include "src/telemetry/page/rows.h"

/* A list of the HeatMap of web/data.d.ts. Healthy ranks that share a row show their mean, since the
 * worst of hundreds is noise. Outliers that share one show their worst. */
json_t *heat_rows_describe(const studied_run *studied, const row_layout *layout);

#endif
