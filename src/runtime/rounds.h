/* "First k of n" rounds: every rank is asked, and a round ends as soon as the answers suffice.
 *
 * A rank holds at most two orders. One that has fallen further behind is skipped, and joins the
 * round that is under way when it catches up, so memory is bounded however long it lags.
 */
#ifndef COVEY_RUNTIME_ROUNDS_H
#define COVEY_RUNTIME_ROUNDS_H

#include "src/runtime/coordinator.h"
#include "src/runtime/pace.h"
#include "src/runtime/relay.h"

enum {
    ROUND_CREDIT = 2, /* with 1, a rank would idle until its cancelled order had been reported on */
    UNTHINNED_SPANS = 1 << 14 /* about; later rounds reach the trace ever more rarely */
};

/* All the rounds of one job. Pooled tasks and set-ups may come between them. */
typedef struct {
    coordinator *root;
    uint64_t count;   /* of finished rounds, preparatory ones aside */
    uint64_t *missed; /* by rank: how many of those ended without a result of its own */

    double seconds; /* that those took */
    double recent;  /* that one takes now; zero it when they change in kind */

    /* Rounds differ, so a rank's work is the share of each that it did in time. Speed 1 is full. */
    pace_estimator *paces;
    struct round_record *records;
    struct round_seat *seats;
    relay_tree relays;
    bool warned;
    arena memory;
} rounds;

/* Borrows the coordinator. Call rounds_release() afterwards, on failure too. */
covey_status rounds_begin(rounds *series, coordinator *root, covey_error *error);

typedef struct {
    int rank;
    size_t number; /* of results that the rank has given in this round before */
    bool has_quorum;

    /* All the ranks that the round still waits for are stuck, and it cannot do without them.
     * The user has been warned, and the round waits unless others redo their work. */
    bool stalled;
} round_turn;

typedef struct {
    job_phase phase;
    size_t task; /* reaches the stage as call->task; it may use all of its rank's threads */
    uint32_t family;

    /* What all the ranks need, or NULL. It is taken, and reaches them through each other: the stage
     * gets it from relay_receive(). */
    buffer *input;

    /* The ranks wait for each other, and stand in for each other, so the round never stalls. */
    bool among_peers;

    /* The round only gets the ranks ready for later ones: it cancels nothing, passes nobody over,
     * and ends when it stalls. */
    bool preparatory;

    /* Once this many ranks have given a result, all idle ones are asked again. That suits spare
     * work, which is better not started before it could end the round. 0 for never. */
    size_t quorum;

    /* Writes a rank's order, or returns false if there is nothing for it. A rank is asked when it
     * joins the round, after each of its results, and now and then while the round is stalled. */
    bool (*order)(void *user, round_turn turn, buffer *order);

    /* Gets each result of this round, and may take it. Setting `*enough` ends the round. */
    covey_status (*accept)(void *user, round_turn turn, buffer *result, bool *enough,
                           covey_error *error);
    void *user;
} round_plan;

/* Runs one round on ranks that have been set up. Orders that are still out at its end are
 * cancelled, so such a task may still run beside the next. A rank that gives no result is marked
 * as passed over if it is silent, or if it is late in far more than its share of the rounds. */
covey_status rounds_run(rounds *series, const round_plan *plan, covey_error *error);

/* Tells the user, once in a job, that more ranks lag than are tolerated. */
void rounds_warn_of_laggards(rounds *series, int first, int count);

/* Whether the trace has the round with this number, on all ranks. */
bool round_is_traced(uint64_t round, int ranks);

void rounds_release(rounds *series);

#endif
