/* The live log: a journal of what a job has recorded so far. docs/formats.md has the layout. */
#ifndef COVEY_TELEMETRY_TRACEFILE_LOG_H
#define COVEY_TELEMETRY_TRACEFILE_LOG_H

#include "src/base/journal.h"
#include "src/telemetry/trace.h"

extern const journal_format trace_log_format;

/* Every record starts with this. The heading, the ranks and the columns of the spans follow. */
typedef struct {
    double seconds;        /* since the job began; no span so far ends later */
    uint64_t heading_size; /* of JSON that replaces the last heading; 0 for none */
    uint32_t rank_count, span_count;
} log_preamble;

covey_status trace_log_open(const char *path, trace **opened, covey_error *error);

#endif
