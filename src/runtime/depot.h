/* Items that a rank keeps for its peers, which fetch them without the root.
 *
 * The holder's main thread answers, so a rank that computes still serves. One that is frozen does
 * not: whoever fetches says how long it will wait, and needs another way to the item. Items and
 * requests last no longer than the stage. Any thread may make these calls, but only a task may
 * wait.
 */
#ifndef COVEY_RUNTIME_DEPOT_H
#define COVEY_RUNTIME_DEPOT_H

#include "src/base/control.h"
#include "src/runtime/mailbox.h"

typedef struct depot depot;

/* The stage gives both their meaning. A series is what is discarded together. */
typedef struct {
    uint64_t series, index;
} depot_key;

/* Takes `item`, on failure too. The first item under a key stays. */
covey_status depot_put(depot *self, depot_key key, buffer *item, covey_error *error);

/* Drops the items of the series from `first` up to and without `end`. Requests that wait for one of
 * them are refused. */
void depot_discard(depot *self, uint64_t first, uint64_t end);

/* For a stage's set_up(). Until the stage ends, the main thread calls `lend` for a key that is not
 * in the depot, so that the stage can copy out something that it holds anyway. */
typedef bool depot_lender(void *user, depot_key key, buffer *item);
void depot_lend_from(depot *self, depot_lender *lend, void *user);

typedef enum { FETCH_UNASKED, FETCH_AWAITED, FETCH_ARRIVED, FETCH_REFUSED } fetch_state;

/* Set the first three, and zero the rest. */
typedef struct {
    int rank; /* the holder, which may be this one */
    depot_key key;
    bool patient; /* a holder that lacks the item answers once it has it, and doesn't refuse */

    fetch_state state;
    buffer item; /* a copy, aligned to 8, which the caller owns once it has arrived */
    uint64_t number;
} depot_fetch;

/* Sends the request, or has it refused if the holder has long left many others unanswered.
 * depot_withdraw() must follow. */
covey_status depot_ask(depot *self, depot_fetch *fetch, covey_error *error);

/* Waits until one more of the awaited fetches has arrived or was refused, and returns it. NULL if
 * none is awaited, after `seconds`, which may be INFINITY, or once the task is cancelled. */
depot_fetch *depot_await(depot *self, depot_fetch *fetches, size_t count, double seconds,
                         const task_control *control);

/* Ends the requests that are still out, and releases the items that the caller has not taken. */
void depot_withdraw(depot *self, depot_fetch *fetches, size_t count);

/* For how long `rank` has owed this one an answer, without giving any. */
double depot_silence(depot *self, int rank);

/* How many requests that were withdrawn `rank` has yet to answer. */
size_t depot_backlog(depot *self, int rank);

/* The rest is for the runtime, on the main thread. */

/* Borrows the mailbox. NULL without the memory. */
depot *depot_create(mailbox *mail, size_t ranks);
void depot_free(depot *self);

/* Both while no task runs. Stages are numbered over all the jobs of a context, since a peer may be
 * in an earlier or a later one. `wake` is called when depot_serve() has work. */
void depot_enter_stage(depot *self, uint64_t stage, void (*wake)(void *user), void *user);
void depot_leave_stage(depot *self);

/* For a MESSAGE_FETCH or MESSAGE_ITEM, whose body it may take. */
void depot_hear(depot *self, message *received);

/* Sends requests and answers. A lack of memory becomes the mailbox's failure. */
void depot_serve(depot *self);

/* Has the waiting tasks look whether they were cancelled. */
void depot_rouse(depot *self);

/* Refuses all requests until the next stage, this rank's open ones too, so that no task waits. */
void depot_close(depot *self);

/* For the end of a job: it closes the depot, and says whether every peer has answered, or been
 * silent for `seconds`. */
bool depot_settle(depot *self, double seconds);

#endif
