/* The policy of a divided model: every block of rows passes through each part, level after level,
 * and then through a last step that turns its sums into output.
 *
 * A rank runs its own parts, and the last step. It takes on another's part at once if that rank is
 * silent, and otherwise when it has idled for as long as loading the part would take: so it never
 * loses more than twice what the better choice would have cost.
 */
#ifndef COVEY_PREDICT_DIVIDED_PART_POLICY_H
#define COVEY_PREDICT_DIVIDED_PART_POLICY_H

#include "src/predict/divided/division.h"
#include "src/runtime/policy.h"

typedef struct {
    const model_division *division; /* borrowed */
    size_t block_count;
    size_t window;     /* no block starts this far past the first unfinished one */
    size_t capacity;   /* the bytes of parts that a rank holds at once */
    size_t *takeovers; /* counts the times that a rank took on another's part */
} part_rules;

/* A block has a task for each part, and its last step counts as part number `part_count`. */
typedef struct {
    size_t block, part;
} part_task;

static inline part_task part_task_of(const model_division *division, size_t task)
{
    return (part_task){task / (division->part_count + 1), task % (division->part_count + 1)};
}

/* The policy lives in `memory`. */
covey_status part_policy_create(part_rules rules, size_t ranks, arena *memory, pool_policy *policy,
                                covey_error *error);

#endif
