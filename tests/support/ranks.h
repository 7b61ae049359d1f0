/* For test programs that run on several ranks, where one failed check must end them all. */
#ifndef COVEY_TESTS_RANKS_H
#define COVEY_TESTS_RANKS_H

#include "src/runtime/mailbox.h"

#include <covey/context.h>
#include <stdbool.h>
#include <sys/types.h>

#define CHECK(condition) ((condition) ? (void)0 : ranks_fail(__FILE__, __LINE__, #condition))

_Noreturn void ranks_fail(const char *source, int line, const char *condition);

/* Starts MPI, and makes a context of all ranks. */
covey_context *ranks_begin(void);

/* Returns the exit status of a program that got this far. */
int ranks_end(covey_context *context);

/* Both spin until the mailbox has done it, and fail the test if the mailbox fails. */
void await_delivery(mailbox *mail, int peer);
message await_message(mailbox *mail);

/* Collective. All ranks are on one machine, so any of them can signal this process. */
pid_t process_of_rank(int rank);

/* Stops a rank that serves a job, between two of its MPI calls, and returns once it stands still.
 * A bare SIGSTOP may catch it with a slot of the root's shared-memory queue claimed but unfilled,
 * which holds up the messages of the healthy ranks too. SIGCONT wakes it. */
void ranks_freeze(pid_t process);

/* Makes this process stand still for STALL_SECONDS as its next look for messages ends. */
enum { STALL_SECONDS = 2 };
void ranks_stall_in_next_look(void);

#endif
