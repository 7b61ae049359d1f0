/* The HTML page of a report: one file that needs no network. docs/report.md describes it. */
#ifndef COVEY_TELEMETRY_PAGE_PAGE_H
#define COVEY_TELEMETRY_PAGE_PAGE_H

#include "src/base/files.h"
#include "src/telemetry/analysis/analysis.h"

/* Writes the page of one or more runs into the empty `target`, in one pass over each trace. */
covey_status page_write(const studied_run *runs, size_t count, file *target, covey_error *error);

#endif
