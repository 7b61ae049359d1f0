/* The task of a training job: one member is fitted on one shard or on all, less one fold. */
#ifndef COVEY_TRAIN_FIT_TASK_H
#define COVEY_TRAIN_FIT_TASK_H

#include "ensembles/spec.h"
#include "ensembles/stacked_table.h"
#include "src/runtime/stage.h"
#include "src/train/fit_view.h"

/* The shard of a member that learns from all rows. */
#define ALL_SHARDS SIZE_MAX

typedef struct {
    uint64_t shard, fold, seed;
    const char *spec;
    uint64_t working_bytes; /* that it waits for; no part of what the result depends on */
    uint64_t view_hash;     /* for the journal alone */
} fit_order;

void fit_order_write(const fit_order *order, buffer *out);

/* Runs the order in `call` on any rank. Its result is a pure function of the order and the data,
 * unless a double follows the order: the seconds after which to cut the fit short. A stacker learns
 * from `stacked` in place of the shard; for other members that is NULL. */
covey_status fit_task_run(training_data *data, const stacked_table *stacked, const task_call *call,
                          covey_error *error);

/* How a model comes of a request: by its kind's fit(), or on all ranks. */
typedef struct {
    const learner_kind *kind;
    covey_status (*fit)(void *user, const fit_request *request, fit_result *result,
                        covey_error *error); /* or NULL */
    void *user;
    const fit_view *view; /* of the request; NULL if that has all the features of its level */
} fit_method;

/* Writes such a result into the empty `fit->fitted`, and sets the rest of `fit`, in `memory`. */
covey_status fit_result_make(fit_method method, const fit_request *request, fit_result *fit,
                             arena *memory, covey_error *error);

typedef enum {
    RESULT_FITTED,
    RESULT_IMPORTANCE, /* a double for each feature */
    RESULT_OUTPUTS,    /* floats for each held-out row, in ascending order */
    RESULT_PART_COUNT
} result_part;

typedef struct {
    size_t offset, size;
} result_extent;

/* What such a result holds, and where. */
typedef struct {
    result_extent parts[RESULT_PART_COUNT];
    size_t rounds;
    bool cut_short;
} fit_outcome;

/* False unless `result` has the sizes that this problem and this many held-out rows call for. */
bool fit_outcome_view(const buffer *result, const problem *posed, size_t held_out_rows,
                      fit_outcome *outcome);

#endif
