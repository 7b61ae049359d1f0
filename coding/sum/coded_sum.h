/* A sum of vectors over some items, such as a gradient over rows, under a gradient code.
 *
 * Each rank sums its part, adds the totals of the parts below it from whichever of their ranks is
 * first, and keeps the result for the ranks above. So stragglers that are tolerated cost no wait,
 * and the root gets only the whole. If all the ranks of a part are stuck, those above it sum it
 * too. The top part has none above it, and is waited for. */
#ifndef COVEY_SUM_CODED_SUM_H
#define COVEY_SUM_CODED_SUM_H

#include "coding/algebra/gradient_code.h"
#include "src/runtime/rounds.h"

#include <covey/matrix.h>

typedef struct {
    size_t tolerance;
    size_t length; /* of the vectors */
    covey_precision precision;
} sum_shape;

/* One thread's run of a part's items. */
typedef struct {
    cursor input; /* the round's, aligned to 8 */
    item_range items;
    size_t siblings; /* the runs of the part, with this one */

    /* For what is worth keeping. With `is_own`, these serve the same run of the rank's own part in
     * every round, and otherwise this call alone. Both start empty. */
    bool is_own;
    arena *memory;
    void **kept;
} sum_piece;

/* Writes the sum over a piece. It runs on several threads at once. */
typedef covey_status piece_summer(void *user, const sum_piece *piece, void *sum,
                                  covey_error *error);

/* A rank's side. */
typedef struct sum_share sum_share;

covey_status sum_share_create(const covey_context *context, sum_shape shape, piece_summer *summer,
                              void *user, sum_share **share, covey_error *error);

/* For a stage's run(). */
covey_status sum_share_run(sum_share *share, const task_call *call, covey_error *error);

/* Not while a task runs. Accepts NULL. */
void sum_share_free(sum_share *share);

/* The root's side. Set the first two, and zero the rest. */
typedef struct {
    rounds *series; /* whose ranks have been set up */
    sum_shape shape;

    uint32_t family;
    size_t decoded_parts;    /* that came from any of their ranks but the first */
    size_t recomputed_parts; /* that came from none of them */
} coded_sum;

/* One round. Takes `input`. Ranks, threads and tolerance fix the order of the additions. */
covey_status coded_sum_compute(coded_sum *self, buffer *input, size_t item_count, void *sum,
                               covey_error *error);

#endif
