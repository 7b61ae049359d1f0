/* The plain policy: tasks start in a given order, and a rank with nothing new to do backs up the
 * earliest task that is stuck. */
#ifndef COVEY_RUNTIME_QUEUE_POLICY_H
#define COVEY_RUNTIME_QUEUE_POLICY_H

#include "src/base/arena.h"
#include "src/runtime/policy.h"

/* How long tasks that are alike have taken, from being handed out to their result. */
typedef struct {
    size_t count;
    double total_seconds;
} turnaround;

static inline void turnaround_add(turnaround *usual, double seconds)
{
    usual->count++;
    usual->total_seconds += seconds;
}

/* False while no task has finished. */
bool turnaround_is_late(const turnaround *usual, double seconds);

typedef struct {
    size_t task_count;
    const size_t *order; /* borrowed; NULL for 0, 1, 2... */
    size_t window;       /* no task starts this far past the first unfinished one; 0 for no limit */
    bool alike;          /* the tasks take similar times, so one that takes far longer is stuck */
} queue_rules;

/* A task on a silent rank is always stuck. The policy lives in `memory`. */
covey_status queue_policy_create(queue_rules rules, size_t ranks, arena *memory,
                                 pool_policy *policy, covey_error *error);

#endif
