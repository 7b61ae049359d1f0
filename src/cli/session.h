/* Starting MPI for a distributed command, and ending the job even when a rank is frozen. */
#ifndef COVEY_CLI_SESSION_H
#define COVEY_CLI_SESSION_H

#include "src/cli/command.h"

/* `parsed` and `error` say how reading the arguments went: a mistake is shown once, by the root.
 * Returns the exit status, unless it has to abort the job. */
int session_run(const command *chosen, invocation *call, covey_status parsed, covey_error *error);

/* True when standard output carries the job's own output. Its summary then goes to standard error.
 */
bool session_streams_output(const command *chosen, const invocation *call);

/* A collective call of the library. Without a table it must fail, on every rank. */
typedef covey_status table_job(const invocation *call, const covey_table *table,
                               covey_error *error);

/* Runs `job` on the table at `path`, which only the root needs to see. */
covey_status session_run_on_table(const invocation *call, const char *path, table_job *job,
                                  covey_error *error);

#endif
