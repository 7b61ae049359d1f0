/* The finished trace. */
#ifndef COVEY_TELEMETRY_TRACEFILE_READ_H
#define COVEY_TELEMETRY_TRACEFILE_READ_H

#include "src/base/archive.h"
#include "src/telemetry/trace.h"

extern const archive_format trace_format;

covey_status finished_trace_open(const char *path, trace **opened, covey_error *error);

#endif
