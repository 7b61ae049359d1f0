/* Every rank's place and figures, however many ranks there are. */
#ifndef COVEY_TELEMETRY_PAGE_RANK_TABLE_H
#define COVEY_TELEMETRY_PAGE_RANK_TABLE_H

#include "src/telemetry/page/rows.h"
#include "src/telemetry/page/totals.h"

/* The `places` and the `ranks` of a Run of web/data.d.ts. */
json_t *rank_table_describe_places(const trace *run);
json_t *rank_table_describe(const studied_run *studied, const row_layout *layout,
                            const totals *sums);

#endif
