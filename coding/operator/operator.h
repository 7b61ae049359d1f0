/* A resident operator: the ranks keep an MDS-coded matrix A, and the root gets y = A x from the
 * first of them to answer, as often as it likes.
 *
 * It is a part of some stage, which may have several: the transpose of A is an operator of its own.
 *   The root:            coordinator_set_up(), operator_create(), and then operator_apply().
 *   The stage's set_up:  operator_share_of(), on every rank, with the root's shape.
 *   The stage's run:     operator_share_run(), for a call whose `task` is the operator's.
 */
#ifndef COVEY_OPERATOR_OPERATOR_H
#define COVEY_OPERATOR_OPERATOR_H

#include "coding/operator/share.h"
#include "src/runtime/rounds.h"

typedef struct resident_operator resident_operator;

/* Returns when enough ranks have encoded their shares. Borrows `series`, whose ranks have been
 * set up. The operator's tasks have the number `task`. */
covey_status operator_create(rounds *series, const operator_shape *shape, size_t task,
                             resident_operator **created, covey_error *error);

/* y = A x, in one round. The views have matching shapes, and any precisions and orders; the
 * arithmetic has the operator's precision. NaN or infinity in `x` is refused as bad input, and
 * leaves the operator usable. */
covey_status operator_apply(resident_operator *self, matrix x, matrix y, covey_error *error);

/* Over all applications so far. A block is a rank's rows of one stripe of A. */
typedef struct {
    size_t decoded_blocks;    /* recovered from parity */
    size_t recomputed_blocks; /* made from the source by another rank */
} operator_tally;

operator_tally operator_count(const resident_operator *self);

/* Accepts NULL. */
void operator_free(resident_operator *self);

#endif
