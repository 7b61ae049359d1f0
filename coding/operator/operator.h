/* A resident operator: the ranks keep an MDS-coded matrix A, and the root gets y = A x from the
 * first of them to answer, as often as it likes.
 *
 * It is a part of some stage, which may have several: the transpose of A is an operator of its own.
 *   The root:            operator_describe() into the set-up, coordinator_set_up(),
 *                        operator_create(), and then operator_apply() again and again.
 *   The stage's set_up:  operator_share_create(), on every rank.
 *   The stage's run:     operator_share_run(), for a call whose `task` is the operator's.
 */
#ifndef COVEY_OPERATOR_OPERATOR_H
#define COVEY_OPERATOR_OPERATOR_H

#include "coding/algebra/matrix.h"
#include "src/runtime/rounds.h"

typedef struct {
    size_t rows, columns; /* of the source, whether transposed or not; neither is 0 */
    covey_precision precision;
    bool transposed;  /* the operator is the transpose of its source */
    size_t tolerance; /* below the number of ranks; with 0 the rows are simply dealt out */
} operator_shape;

/* Where each rank gets the entries of A. A rank reads about (1 + tolerance) / ranks of them once,
 * and others only to stand in for ranks that have stalled a round. */
typedef struct {
    /* Fills `to` with the block of its shape that starts at (`row`, `column`): whole rows, or for a
     * transposed operator whole columns, in a transposed view. It runs on compute threads, several
     * at once. */
    covey_status (*read)(void *user, size_t row, size_t column, matrix to, covey_error *error);
    void *user;
    const char *name; /* for messages; borrowed */
} operator_source;

void operator_describe(const operator_shape *shape, buffer *setup);

/* A rank's side. */

typedef struct operator_share operator_share;

/* Reads what operator_describe() wrote. Quick: the first tasks do the encoding. */
covey_status operator_share_create(const covey_context *context, cursor *setup,
                                   operator_source source, operator_share **share,
                                   covey_error *error);

/* The same, for ranks that know the shape without a setup. */
covey_status operator_share_of(const covey_context *context, const operator_shape *shape,
                               operator_source source, operator_share **share, covey_error *error);

/* Safe from several threads. Refuses a source that holds NaN or infinity, naming the place. */
covey_status operator_share_run(operator_share *share, const task_call *call, covey_error *error);

/* Ends the share's helper threads until its next task, for a rank that has many shares. */
void operator_share_rest(operator_share *share);

/* Not while a task runs. Accepts NULL. */
void operator_share_free(operator_share *share);

/* The root's side. */

typedef struct resident_operator resident_operator;

/* Returns when enough ranks have encoded their shares. Borrows `series`, whose ranks have been
 * set up. The operator's tasks have the number `task`. */
covey_status operator_create(rounds *series, const operator_shape *shape, size_t task,
                             resident_operator **created, covey_error *error);

/* y = A x, in one round. The views have matching shapes, and any precisions and orders; the
 * arithmetic has the operator's precision. NaN or infinity in `x` is refused as bad input, and
 * leaves the operator usable. */
covey_status operator_apply(resident_operator *self, matrix x, matrix y, covey_error *error);

/* Frees the room for results until the next application, for a root that has many operators. */
void operator_rest(resident_operator *self);

/* Over all applications so far. A block is a rank's rows of one stripe of A. */
typedef struct {
    size_t decoded_blocks;    /* recovered from parity */
    size_t recomputed_blocks; /* made from the source by another rank */
} operator_tally;

operator_tally operator_count(const resident_operator *self);

/* Accepts NULL. */
void operator_free(resident_operator *self);

#endif
