/* The SQLite database that collects runs. docs/report.md has its tables. */
#ifndef COVEY_TELEMETRY_EXPORT_DATABASE_H
#define COVEY_TELEMETRY_EXPORT_DATABASE_H

#include "src/base/permissions.h"
#include "src/telemetry/analysis/analysis.h"

/* Adds all runs or none, and creates the database if need be. A run that is there already is
 * replaced, unless an unfinished form would replace the finished one. Waits for other writers.
 *
 * A summary tells of the job's table, so a new database is open only to the `allowed`, and one that
 * others can read gets no summaries. */
covey_status database_add(const char *path, const studied_run *runs, size_t count,
                          const readership *allowed, covey_error *error);

#endif
