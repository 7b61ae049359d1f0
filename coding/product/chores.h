/* The root finds ranks to decode the panels and store the segments that are ready, and works around
 * those that are late with it, or don't give up what they hold. */
#ifndef COVEY_PRODUCT_CHORES_H
#define COVEY_PRODUCT_CHORES_H

#include "coding/product/ledger.h"
#include "coding/product/tasks.h"
#include "src/runtime/coordinator.h"

/* Set the first group of fields, and zero the rest. */
typedef struct {
    coordinator *root;
    ledger *book;
    permit_book *permits;

    size_t decoded_blocks;
    double error_estimate;              /* of the worst decoded panel */
    struct chore *decodings, *storings; /* by panel, and by segment */
    double *shunned_until;              /* by rank */
    pace_estimator *paces;              /* in bytes of inputs a second */
    double share_seconds;               /* for the caller to keep up: what a share should take */
    size_t last_rank;
    buffer inputs;
} chore_list;

/* The list lives in `memory`. Release it afterwards, on failure too. */
covey_status chores_begin(chore_list *self, arena *memory, covey_error *error);

/* Sends the rank an order for `started`, whose ticket it fills in. `inputs` may be NULL. */
void chores_send(chore_list *self, duty *started, task_order order, const buffer *inputs);

/* After schedule_observe(): calls off the chores that are late, and starts those that are ready. */
covey_status chores_review(chore_list *self, double now, covey_error *error);

/* For a chore that has ended. Its outcome is NULL if it was cancelled. */
covey_status chores_hear(chore_list *self, const duty *ended, const chore_outcome *outcome,
                         double seconds, covey_error *error);

/* Goes on without what the rank holds. */
covey_status chores_lose(chore_list *self, size_t rank, covey_error *error);

void chores_release(chore_list *self);

#endif
