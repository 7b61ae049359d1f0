/* A way to train one model on all ranks: the root's side of it, and every rank's. */
#ifndef COVEY_TRAIN_DISTRIBUTED_METHOD_H
#define COVEY_TRAIN_DISTRIBUTED_METHOD_H

#include "coding/sum/coded_sum.h"
#include "ensembles/spec.h"
#include "src/job/job.h"
#include "src/train/fit_journal.h"

/* The state of a method's stage, on every rank. Set the first two fields, and zero the rest. */
typedef struct {
    covey_context *context;
    training_data *data;

    /* These last for one stage. */
    arena memory;
    void *state;     /* the method's own */
    sum_share *sums; /* if its rounds are coded sums */
} distributed_rank;

static inline covey_status distributed_rank_sum(void *state, const task_call *call,
                                                covey_error *error)
{
    return sum_share_run(((distributed_rank *)state)->sums, call, error);
}

static inline void distributed_rank_release(void *state)
{
    distributed_rank *self = state;
    sum_share_free(self->sums);
    arena_release(&self->memory);
    self->sums = NULL;
    self->state = NULL;
}

/* On the root. Set the fields down to `user`, and zero the rest. */
typedef struct {
    job_lead *job;
    training_data *data;
    fit_journal *journal;
    rounds *series;
    void (*progress)(void *user, double fraction); /* of the member in hand */
    task_control *control;                         /* of the member in hand */
    void *user;

    /* These last for one member. */
    const member_spec *spec;
    fit_view view;
    size_t tolerance;
    double working_bytes; /* that a rank needs at least */
    arena memory;
} distributed_root;

static inline void distributed_count_parts(distributed_root *lead, const coded_sum *sums)
{
    lead->job->decoded_blocks += sums->decoded_parts;
    lead->job->recomputed_blocks += sums->recomputed_parts;
}

typedef struct {
    stage_kind stage; /* kinds of learner know the method by its name */
    bool collective;  /* it needs every rank, whatever the tolerance */

    /* Refuses a member that the method can't train, with span=all or without. May be NULL. */
    covey_status (*check)(const training_design *design, const member_spec *spec,
                          covey_error *error);

    /* As learner_kind.fit(), on the whole table: as a stream if the kind `distributes_stream`, and
     * else as one shard. It begins the stage. */
    covey_status (*fit)(distributed_root *lead, const fit_request *request, fit_result *result,
                        covey_error *error);
} distributed_method;

extern const distributed_method block_boosting_method, coded_linear_method, coded_mlp_method,
    exact_ridge_method;

#endif
