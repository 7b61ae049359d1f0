/* Who holds which block of rows, given the ranks that are absent. Every rank works it out alone.
 *
 * Each block has a home, and a rank's blocks are neighbours. While their home is absent they go
 * round the other ranks, so that each gets a small share, and no other block moves. */
#ifndef COVEY_RUNTIME_ROSTER_H
#define COVEY_RUNTIME_ROSTER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t ranks, blocks;
    const bool *absent; /* by rank; at least one is not */
} roster;

/* The ranks beyond the number of blocks have none. */
int roster_home(const roster *team, size_t block);

/* Turn 0 gives the block's holder, and each later turn the rank that would take it next. -1 once
 * there is none. */
int roster_holder(const roster *team, size_t block, size_t turn);

#endif
