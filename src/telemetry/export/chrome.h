/* A run in Chrome's Trace Event format, which Perfetto opens. docs/report.md has the mapping. */
#ifndef COVEY_TELEMETRY_EXPORT_CHROME_H
#define COVEY_TELEMETRY_EXPORT_CHROME_H

#include "src/base/files.h"
#include "src/telemetry/analysis/analysis.h"

/* The spans stream through: its memory does not grow with their number. */
covey_status chrome_write(const studied_run *studied, const file *target, covey_error *error);

#endif
