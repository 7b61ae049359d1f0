/* The live log of a profiled program: a folder with a log for each rank, read as one trace.
 *
 * Each is the log of a job of one rank, on that rank's clock. Its summary has the "rank", the
 * number of "ranks", a "cores_id" that is equal for ranks which share their cores, the totals of
 * its "calls", and where it is: in which "call" (null outside MPI), for which "peer" (or -1),
 * "since" when, and the "longest" that it had stayed anywhere before. Its spans of PHASE_MESSAGE
 * are halves, which messages.h joins. */
#ifndef COVEY_TELEMETRY_TRACEFILE_RANK_LOGS_H
#define COVEY_TELEMETRY_TRACEFILE_RANK_LOGS_H

#include "src/telemetry/tracefile/log_write.h"
#include "src/telemetry/tracefile/messages.h"

#include <math.h>

/* Seconds between a log's records, which grow so that the file system gets 2,000 a second at most.
 */
static inline double rank_log_interval(size_t ranks)
{
    return fmax(LOG_INTERVAL, (double)ranks / 2000);
}

/* NULL if `memory` fails. */
const char *rank_log_path(const char *folder, size_t rank, arena *memory);

bool rank_log_is_finished(const char *folder, size_t rank);

/* Fails, with the likely causes. */
covey_status rank_log_is_missing(const char *folder, size_t rank, covey_error *error);

/* The trace is finished if every log is. A rank without one has no spans and no place. */
covey_status rank_logs_open(const char *folder, trace **opened, covey_error *error);

/* Removes the logs, and the folder unless it holds something else, or a job's log in its place. */
void rank_logs_remove(const char *folder);

#endif
