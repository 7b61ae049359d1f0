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

#endif
