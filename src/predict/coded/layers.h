/* The wide layers of a model as resident operators, one for each layer of each fold. */
#ifndef COVEY_PREDICT_CODED_LAYERS_H
#define COVEY_PREDICT_CODED_LAYERS_H

#include "coding/operator/operator.h"
#include "ensembles/model.h"

/* Tasks with lower numbers are left to the job. */
enum { FIRST_LAYER_TASK = 1000000 };

typedef struct {
    const covey_model *model;
    bool *is_coded; /* by member */
    size_t count;   /* of operators */

    arena memory;
    struct coded_layer *layers;
    struct coded_fold **folds; /* by member */
} coded_layers;

/* On every rank. Quick: the first tasks do the encoding. Borrows the model, which is loaded. Call
 * coded_layers_release() afterwards, on failure too. */
covey_status coded_layers_create(coded_layers *self, const covey_context *context,
                                 const covey_model *model, size_t tolerance, covey_error *error);

/* For the tasks from FIRST_LAYER_TASK on. Safe from several threads. */
covey_status coded_layers_run(coded_layers *self, const task_call *call, covey_error *error);

void coded_layers_release(coded_layers *self);

/* On the root's main thread. */

/* Returns when enough ranks have encoded their shares. Borrows `series`, whose ranks are set up. */
covey_status coded_layers_encode(coded_layers *self, rounds *series, covey_error *error);

/* As learner_kind.predict() of a coded member's fold, in rounds of up to `round_rows` rows. */
covey_status coded_layers_predict(coded_layers *self, size_t member, size_t fold, const frame *rows,
                                  size_t round_rows, float *outputs, covey_error *error);

operator_tally coded_layers_count(const coded_layers *self);

#endif
