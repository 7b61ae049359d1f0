/* SIGTERM and SIGINT ask the job to stop. If it doesn't within seconds, or at a second signal, it
 * is ended by force. */
#ifndef COVEY_CLI_STOPPING_H
#define COVEY_CLI_STOPPING_H

#include "src/cli/command.h"

/* Of both signals. */
void stopping_set_handler(void (*handler)(int));

/* Call it before MPI starts, so that an early signal is not lost. */
void stopping_catch_signals(void);

/* Passes signals on to the call's context, those that have come already too. Borrows `call`. */
void stopping_watch(const invocation *call);

/* The job is over, so signals have nothing left to stop. */
void stopping_stand_down(void);

#endif
