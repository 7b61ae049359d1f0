/* Numbers a rank's iterations, through the loops that it runs one after the other. Since the board
 * counts every signature from the start, a loop that is recognised late is still counted whole. */
#ifndef COVEY_PROFILE_ITERATIONS_H
#define COVEY_PROFILE_ITERATIONS_H

#include "src/profile/period.h"

typedef struct {
    double seconds;
    int64_t calls, occurrences[SIGNATURES];
} call_census;

/* A zeroed one is at the program's start. */
typedef struct {
    call_period loop;
    int64_t earlier;         /* iterations of the loops before */
    double found_at;         /* when this one was last not yet known */
    int64_t first_call;      /* that may belong to it */
    int64_t next_search;     /* in calls */
    call_census start;       /* from which it is counted */
    call_census last_turn;   /* just before it was last seen to go on */
    call_census before, now; /* the last two */
} iteration_counter;

typedef struct {
    int64_t first, count; /* `first` is NO_ITERATION outside loops */
} iteration_range;

/* Those since the last call. */
iteration_range iterations_advance(iteration_counter *counter, const board *shared, double now);

#endif
