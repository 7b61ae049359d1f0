/* --status-file. Under srun an aborted job's status is that of the kill, so job scripts read the
 * real one from a file. FILE.lost tells them whose loss ended the job, as "rank 0 node1". */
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

/* The rest is for any thread of another rank, which ends the job in the root's place. */

/* A status that the root has written stands. Returns the one that counts. */
int status_file_write_for_root(int exit_status);

bool status_file_names_lost_rank(void);

/* `rank` is negative and `node` is empty where they are unknown. */
void status_file_note_lost_rank(int rank, const char *node);

#endif
