/* A mapped input that is cut short raises SIGBUS, and one that is overwritten can lead a learner to
 * SIGSEGV. The library leaves signals alone, so it is the command that names the file and ends the
 * job in order. */
#ifndef COVEY_CLI_INPUT_FAULTS_H
#define COVEY_CLI_INPUT_FAULTS_H

#include "src/cli/command.h"

/* After MPI has started, if it does, since it may install handlers of its own. Those still get
 * every other fault. `call` stays borrowed. */
void input_faults_catch(const invocation *call);

#endif
