/* Ending a job that can't start, since a rank has frozen or died before all have met.
 *
 * MPI can tell of none then, but the ranks share a file system. When the start is late, each keeps
 * rewriting a file in the folder OUTPUT.roll-call, and reads that of the rank before it. The wait
 * begins anew whenever another rank arrives, so a start that is slow but steady goes on.
 */
#ifndef COVEY_CLI_ROLL_CALL_H
#define COVEY_CLI_ROLL_CALL_H

#include "src/cli/command.h"

/* Call it before MPI starts. */
void roll_call_begin(const invocation *call);

/* This rank has its context, or will need none. */
void roll_call_end(void);

/* For whoever ends the job: removes what is left of this roll call, or of an earlier one. */
void roll_call_clear(void);

#endif
