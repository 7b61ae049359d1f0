/* The exact solution of a ridge problem whose rows are spread over the ranks, and whose normal
 * equations may be too large for any one of them. */
#ifndef COVEY_SCALAPACK_CHOLESKY_H
#define COVEY_SCALAPACK_CHOLESKY_H

#include "src/runtime/context.h"

/* Minimises |X W - Y|^2 + the sum over j of penalties[j] |row j of W|^2. */
typedef struct {
    size_t columns, targets; /* of X and of Y: at least 1, and the same on every rank */
    const double *penalties; /* one for each column, and the same on every rank */
    size_t rows;             /* that this rank supplies; may be 0 */
    size_t threads;          /* for BLAS; 0 for the rank's share of its cores */

    /* Writes `count` of this rank's rows, from its row `first` on, each already scaled by the root
     * of its weight. `design` and `targets` are row-major, without gaps, and zeroed. */
    covey_status (*supply)(void *user, size_t first, size_t count, double *design, double *targets,
                           covey_error *error);
    void *user;
} ridge_problem;

/* Collective, on the main thread, as in a stage's set_up(): it waits for every rank. On the
 * root `coefficients` gets W, `columns` by `targets` and row-major; the others may pass NULL.
 *
 * A rank that could not set up its problem must still call, with NULL for it and the cause in
 * `*error`. On failure every rank gets the same status and message. */
covey_status cholesky_solve_ridge(covey_context *context, const ridge_problem *problem,
                                  double *coefficients, covey_error *error);

#endif
