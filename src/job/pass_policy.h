/* Who runs the tasks of a shared pass: the plain queue, but for two things. The root leaves them to
 * the others where those are enough. And tasks too few to be judged by each other get one backup
 * copy, when they have taken longer than their pass says is usual. */
#ifndef COVEY_JOB_PASS_POLICY_H
#define COVEY_JOB_PASS_POLICY_H

#include "src/runtime/coordinator.h"
#include "src/runtime/queue_policy.h"

/* `usual_seconds` is as in a shared_pass. The policy lives in `memory`. */
covey_status pass_policy_create(const coordinator *root, queue_rules rules, double usual_seconds,
                                arena *memory, pool_policy *policy, covey_error *error);

#endif
