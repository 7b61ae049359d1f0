/* Spreading a round's input down a tree of ranks, so that none sends more than a few copies.
 *
 * The tree grows as the orders go out, and only prompt ranks get children. A rank whose relay is
 * late all the same turns to that one's relay, and then to the root. */
#ifndef COVEY_RUNTIME_RELAY_H
#define COVEY_RUNTIME_RELAY_H

#include "src/base/arena.h"
#include "src/runtime/stage.h"

/* The root's side. Its owner releases `input`. */
typedef struct {
    size_t ranks;
    uint64_t series;
    double patience;
    buffer input;
    struct relay_place *places; /* by rank */
    int *relays;
    size_t relay_count, children;
} relay_tree;

/* It lives in `memory`. The caller checks memory->failed. */
relay_tree relay_tree_create(size_t ranks, arena *memory);

/* Takes `input`. `series` is higher than any before, and a relay gets `patience` seconds. */
covey_status relay_begin(relay_tree *tree, depot *own, uint64_t series, buffer *input,
                         double patience, covey_error *error);

/* Appends to a rank's order the input, or the way to it. */
void relay_direct(relay_tree *tree, int rank, bool may_relay, buffer *order);

/* A rank's side. */
typedef struct {
    cursor order; /* as it was before relay_direct() */
    buffer bytes; /* for the caller to release, on failure too */

    /* The round's series in the depot. The input has index 0, and the rest are the stage's. */
    uint64_t series;
} relayed_input;

/* A task does this first, since others may wait for it. It discards all earlier series. */
covey_status relay_receive(const task_call *call, relayed_input *input, covey_error *error);

#endif
