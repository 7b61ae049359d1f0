/* Drawing the findings from a trace. docs/report.md has the methods. */
#ifndef COVEY_TELEMETRY_ANALYSIS_H
#define COVEY_TELEMETRY_ANALYSIS_H

#include "src/telemetry/analysis/findings.h"

/* Gives the same result on any number of threads. Call analysis_release() afterwards, on failure
 * too. */
covey_status analyse(const trace *run, size_t threads, analysis *result, covey_error *error);
void analysis_release(analysis *result);

#endif
