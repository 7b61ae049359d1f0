/* The plain policy: tasks start in order, and a rank with nothing new to do backs up the earliest
 * task that is stuck. */
#ifndef COVEY_RUNTIME_QUEUE_POLICY_H
#define COVEY_RUNTIME_QUEUE_POLICY_H

#include "src/base/arena.h"
#include "src/runtime/policy.h"

typedef struct {
    size_t task_count;
    size_t window; /* no task starts this far past the first unfinished one; 0 for no limit */
} queue_rules;

/* The tasks must take similar times, since one is stuck if it is overdue or its rank is silent. The
 * policy lives in `memory`. */
covey_status queue_policy_create(queue_rules rules, size_t ranks, arena *memory,
                                 pool_policy *policy, covey_error *error);

#endif
