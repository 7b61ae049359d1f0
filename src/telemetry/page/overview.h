/* What the page says first: a run's facts, its verdict and its findings. */
#ifndef COVEY_TELEMETRY_PAGE_OVERVIEW_H
#define COVEY_TELEMETRY_PAGE_OVERVIEW_H

#include "src/telemetry/analysis/analysis.h"

/* An Overview of web/data.d.ts. Like all the page's describers, it is NULL if memory ran out. */
json_t *overview_describe(const studied_run *studied);

#endif
