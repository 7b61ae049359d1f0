/* A stretch of collective work by all ranks of a context, on a communicator of its own.
 *
 * A rank that fails must not leave the others waiting in a collective call. So after each step that
 * can fail on one rank alone, all agree on the outcome, and go on or leave together. The calls here
 * sleep while they wait, where MPICH's blocking ones would spin.
 */
#ifndef COVEY_SCALAPACK_LOCKSTEP_H
#define COVEY_SCALAPACK_LOCKSTEP_H

#include "src/runtime/context.h"

typedef struct {
    MPI_Comm communicator;
    int rank, size;
    int callers_blas_threads; /* 0 if they were left alone */
} lockstep;

/* Call lockstep_end() afterwards, on failure too. */
covey_status lockstep_begin(lockstep *ranks, const covey_context *context, covey_error *error);

/* Until the end, BLAS runs on this many threads. */
void lockstep_use_threads(lockstep *ranks, size_t threads);

/* Gives every rank the failure of the lowest one whose `status` is not COVEY_OK, and whose message
 * is in `*error`. `error` must not be NULL. */
covey_status lockstep_agree(const lockstep *ranks, covey_status status, covey_error *error);

/* Replaces each rank's `*value` by `operation` over all of them. */
covey_status lockstep_reduce(const lockstep *ranks, MPI_Op operation, int64_t *value,
                             covey_error *error);

covey_status lockstep_broadcast(const lockstep *ranks, int from, void *bytes, size_t size,
                                covey_error *error);

void lockstep_end(lockstep *ranks);

#endif
