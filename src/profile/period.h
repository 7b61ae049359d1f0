/* The loop in a sequence of calls. */
#ifndef COVEY_PROFILE_PERIOD_H
#define COVEY_PROFILE_PERIOD_H

#include "src/profile/board.h"

/* A zeroed one is no loop. */
typedef struct {
    size_t length;   /* in calls */
    uint16_t marker; /* a signature that every iteration has, */
    int64_t repeats; /* this many times */
} call_period;

/* The shortest period that holds most of the calls and their computation. Of the calls, there are
 * HISTORY_CALLS at most. Some iterations may differ from the rest, as those do that write a result
 * or move particles. */
call_period period_of(const past_call *calls, size_t count);

#endif
