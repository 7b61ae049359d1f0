/* Metrics in Prometheus's text format. docs/monitoring.md lists them. */
#ifndef COVEY_TELEMETRY_EXPORT_PROMETHEUS_H
#define COVEY_TELEMETRY_EXPORT_PROMETHEUS_H

#include "src/base/files.h"
#include "src/telemetry/export/metrics.h"

#include <stdio.h>

/* The lines that come before the samples of one metric. */
void prometheus_put_heading(FILE *out, const char *name, const char *type, const char *help);

/* Writes `before`, and then name="value" with its escapes. */
void prometheus_put_label(FILE *out, char before, const char *name, const char *value);

/* The jobs must be different runs. Metrics hold nothing from a table, and node_exporter runs as
 * another user, so their output is public. */
covey_status prometheus_write(const job_metrics *jobs, size_t count, const file *target,
                              covey_error *error);

#endif
