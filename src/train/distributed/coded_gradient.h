/* The gradient of an MLP on a batch, from the first ranks whose parts of the batch cover it.
 * An order carries the parameters and the numbers of some rows, and never the rows themselves. */
#ifndef COVEY_TRAIN_DISTRIBUTED_CODED_GRADIENT_H
#define COVEY_TRAIN_DISTRIBUTED_CODED_GRADIENT_H

#include "coding/algebra/gradient_code.h"
#include "ensembles/dense/forward.h"
#include "src/runtime/rounds.h"

#include <pthread.h>

/* A rank's side. */
typedef struct {
    const network_shape *shape;
    pthread_mutex_t lock; /* guards `pass`, as a cancelled task may run beside the next */
    network_pass pass;
} gradient_share;

/* For batches of up to `batch_rows`. It borrows the shape and lives in `memory`. */
covey_status gradient_share_create(const network_shape *shape, size_t batch_rows, arena *memory,
                                   gradient_share *share, covey_error *error);

/* For a stage's run(). `source` holds the same rows on every rank. */
covey_status gradient_share_run(gradient_share *share, const labelled_frame *source,
                                const task_call *call, covey_error *error);

/* The root's side. */
typedef struct coded_gradient coded_gradient;

/* Borrows `series`, whose ranks have been set up, and lives in `memory`. */
covey_status coded_gradient_create(rounds *series, size_t tolerance, arena *memory,
                                   coded_gradient **created, covey_error *error);

/* Writes what network_gradient() would, to rounding, in one round. If more ranks lag than are
 * tolerated, the others redo their parts. */
covey_status coded_gradient_compute(coded_gradient *self, const network *model,
                                    const network_batch *batch, float *gradient,
                                    covey_error *error);

/* Over all gradients so far. A part is one rank's rows of one batch. */
typedef struct {
    size_t decoded_parts;    /* that came from the code's redundancy: any team but the first */
    size_t recomputed_parts; /* that another rank redid */
} gradient_tally;

gradient_tally coded_gradient_count(const coded_gradient *self);

#endif
