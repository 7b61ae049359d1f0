/* A way to train one model on all ranks: the root's side of it, and every rank's. */
#ifndef COVEY_TRAIN_DISTRIBUTED_METHOD_H
#define COVEY_TRAIN_DISTRIBUTED_METHOD_H

#include "ensembles/spec.h"
#include "src/job/job.h"
#include "src/runtime/rounds.h"
#include "src/train/training_data.h"

typedef struct distributed_method distributed_method;

/* On every rank. Set the first two fields, and zero the rest. */
typedef struct {
    covey_context *context;
    training_data *data;

    /* These last until the next setup. */
    member_spec spec;
    const distributed_method *method; /* NULL during the roll call */
    arena memory;
    void *state; /* the method's own */
} distributed_rank;

/* On the root. Set the fields down to `user`, and zero the rest. */
typedef struct {
    job_lead *job;
    training_data *data;
    rounds *series;
    void (*progress)(void *user, double fraction); /* of the member in hand */
    task_control *control;                         /* of the member in hand */
    void *user;

    /* These last for one member. */
    const member_spec *spec;
    size_t tolerance;
    arena memory;
} distributed_root;

struct distributed_method {
    bool collective; /* it needs every rank, whatever the tolerance */

    /* As learner_kind.fit(), on the whole table. It begins with distributed_set_up(). */
    covey_status (*fit)(distributed_root *lead, const fit_request *request, fit_result *result,
                        covey_error *error);

    /* As the job_handlers. `run` is NULL if there are no tasks. */
    covey_status (*join)(distributed_rank *self, cursor details, buffer *reply, covey_error *error);
    covey_status (*run)(void *state, const task_call *call, covey_error *error);

    /* Frees what the state holds outside the rank's arena. May be NULL. */
    void (*leave)(void *state);
};

extern const distributed_method coded_linear_method, coded_mlp_method, exact_ridge_method;

/* Has every rank join the member's method with `details`, which it takes. With NULL, the ranks get
 * ready for the roll call instead. */
void distributed_set_up(distributed_root *lead, buffer *details);

/* Reads such a setup into `spec`, and leaves the details in it. */
covey_status distributed_read_setup(cursor *setup, member_spec *spec, bool *roll_call,
                                    covey_error *error);

#endif
