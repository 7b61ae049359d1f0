/* --status-file. Under srun an aborted job's status is that of the kill, so job scripts read the
 * real one from a file. */
#ifndef COVEY_CLI_STATUS_FILE_H
#define COVEY_CLI_STATUS_FILE_H

#include "src/cli/command.h"

/* Empties the file if it holds an earlier run's status, which a kill would otherwise leave there.
 * Call it before MPI starts, on every process: none knows yet whether it is the root. */
void status_file_clear(const invocation *call);

/* Refuses a path that holds anything but a status, and so every input, under whatever name.
 * Collective: the root's view counts. `error` may be NULL. */
covey_status status_file_check(const invocation *call, covey_error *error);

/* Does nothing if the call has no status file, and warns if it can't be written. */
void status_file_write(const invocation *call, int exit_status);

#endif
