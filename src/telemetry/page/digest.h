/* All that the page shows of one run, gathered in one pass over its spans. */
#ifndef COVEY_TELEMETRY_PAGE_DIGEST_H
#define COVEY_TELEMETRY_PAGE_DIGEST_H

#include "src/telemetry/analysis/analysis.h"

/* On success the caller owns `*described`, a Run of web/data.d.ts with its columns packed. */
covey_status digest_run(const studied_run *studied, json_t **described, covey_error *error);

#endif
