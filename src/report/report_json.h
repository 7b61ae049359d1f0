/* The result of covey_report(). docs/report.md has its keys. */
#ifndef COVEY_REPORT_REPORT_JSON_H
#define COVEY_REPORT_REPORT_JSON_H

#include "src/telemetry/analysis/analysis.h"

/* NULL when memory runs out. */
json_t *report_describe(const studied_run *runs, size_t count);

#endif
