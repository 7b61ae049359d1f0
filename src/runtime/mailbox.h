/* Messages between ranks, without ever blocking. Only the thread that may call MPI uses a mailbox.
 *
 * Messages from one rank arrive in the order that it sent them, and one that is stuck half-way
 * behind a frozen sender holds up nobody else's. A failure is remembered in `failure`.
 */
#ifndef COVEY_RUNTIME_MAILBOX_H
#define COVEY_RUNTIME_MAILBOX_H

#include "src/base/buffer.h"

#include <mpi.h>

enum { UNREAD_MESSAGES = 8 };

typedef struct {
    int peer;
    int kind; /* below 4096, since MPI promises no tag above 32767 */
    buffer body;
} message;

typedef struct {
    MPI_Comm communicator; /* borrowed */
    int rank;
    struct correspondent *peers;
    buffer outgoing, incoming; /* of transfers */
    double last_activity;
    covey_error failure;
} mailbox;

covey_status mailbox_open(mailbox *mail, MPI_Comm communicator, covey_error *error);

/* From the first message on, gives MPI at most UNREAD_MESSAGES for `peer`. The rest are held until
 * it has read those, and leave with a later call on the mailbox. */
void mailbox_ration(mailbox *mail, int peer);

/* Takes `body`, which may be NULL for an empty one. A message to oneself is not copied. */
void mailbox_send(mailbox *mail, int peer, int kind, buffer *body);

/* Sends another rank an empty message that asks for no receipt, as the last of a job must: a
 * receipt that is still due at MPI_Finalize makes UCX complain on the program's standard output. */
void mailbox_send_parting(mailbox *mail, int peer, int kind);

/* Gives MPI the messages that are held, for a caller who will not look at the mailbox again soon.
 */
void mailbox_flush(mailbox *mail);

/* Moves transfers along and hands over one complete message, whose body the caller then owns. */
bool mailbox_receive(mailbox *mail, message *received);

/* Moves outgoing messages along, and counts those to `peer` that have not left yet. */
size_t mailbox_unsent(mailbox *mail, int peer);

/* How long to sleep before looking again, at most `longest` seconds. It grows with the time since
 * anything happened, so that waiting adds a small share to any delay and costs little. */
double mailbox_pause(const mailbox *mail, double longest);

/* Tells the mailbox that an answer may come soon. */
void mailbox_stay_alert(mailbox *mail);

/* Transfers that a frozen rank left unfinished keep their buffers, since MPI may still use them. */
void mailbox_close(mailbox *mail);

/* Turns the return code of the MPI function `name` into a status. */
covey_status mpi_status(int code, const char *name, covey_error *error);

/* MPI_Wait with a back-off sleep, since MPICH's own spins. */
covey_status mpi_wait(MPI_Request *request, covey_error *error);

#endif
