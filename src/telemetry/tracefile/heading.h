/* What a trace says of its run as a whole, as JSON: the manifest, and a live log's first record. */
#ifndef COVEY_TELEMETRY_TRACEFILE_HEADING_H
#define COVEY_TELEMETRY_TRACEFILE_HEADING_H

#include "src/telemetry/trace.h"

/* Beyond these a file is damaged. Reports need memory for each rank that a heading claims, and
 * count time in 64-bit microseconds. */
enum { TRACE_RANK_LIMIT = 1 << 20 };
#define TRACE_SECONDS_LIMIT 1e10

static inline bool is_job_length(double seconds)
{
    return seconds >= 0 && seconds <= TRACE_SECONDS_LIMIT;
}

/* NULL if memory fails. */
json_t *heading_of(const trace *run);

/* Sets all of `run` but its path, ranks, span count and functions. It borrows from `heading`. */
covey_status heading_read(json_t *heading, trace *run, covey_error *error);

#endif
