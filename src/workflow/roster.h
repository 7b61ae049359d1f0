/* The root's list of a training job's members and their fits, and what has come of each. */
#ifndef COVEY_WORKFLOW_ROSTER_H
#define COVEY_WORKFLOW_ROSTER_H

#include "ensembles/presets.h"
#include "predictor/estimate.h"
#include "src/workflow/fit_task.h"

enum { FIT_LIMIT = 10000000 };

typedef struct {
    const member_spec *spec;
    size_t shard;                /* or ALL_SHARDS */
    size_t first_fit, fit_count; /* one for each fold */
    double weight, loss;         /* once the members are combined */
    size_t level;                /* 1 for a stacker */
    bool feeds;                  /* its outputs are inputs of the stackers */
} roster_member;

/* Where the parts of a result lie in the roster's spill file. */
typedef struct {
    uint64_t fitted, importance, outputs;
    size_t size; /* 0 while the result is in memory */
} result_place;

typedef struct {
    size_t member;
    fit_order order;
    fit_shape shape;
    task_estimate estimate;
    double predicted_seconds; /* at the root's speed, before any task ran */

    buffer result;
    fit_outcome outcome; /* a view of `result`; see roster_outputs() for its arrays */
    result_place spilled;
    int rank;
    double seconds;
    bool resumed;
} roster_fit;

/* A zeroed roster is empty. */
typedef struct {
    buffer member_list, fit_list;
    roster_member *members;
    roster_fit *fits;
    size_t member_count, fit_count;
    size_t pooled_fit_count; /* the first fits, which are tasks; each of the rest spans all ranks */
    double temperature, loss; /* of the ensemble, once the members are combined */

    const file *spill; /* borrowed; takes the results beyond `result_room`. NULL keeps them all. */
    size_t result_room;
    uint64_t spill_size;
} roster;

/* Every shard that has rows to learn from gets every member, but for those with span=all: they
 * come last, once each. Borrows from `data` and `wanted`. */
covey_status roster_draw_up(roster *list, const training_data *data, const preset *wanted,
                            covey_error *error);

/* Drops the members whose flag is not set, with their fits. The others keep their order. */
void roster_keep(roster *list, const bool *kept);

/* Appends the members of `stackers` as the second level, and takes the results of their fits. */
covey_status roster_add_level(roster *list, roster *stackers, covey_error *error);

static inline bool roster_is_finished(const roster_fit *fit)
{
    return fit->result.size > 0 || fit->spilled.size > 0;
}

/* Takes `result`. */
covey_status roster_accept(roster *list, size_t fit, buffer *result, covey_error *error);

/* Call once the journal has an accepted result: it moves to the spill file if there is no room. */
covey_status roster_settle(roster *list, size_t fit, covey_error *error);

/* These give the arrays of a finished fit's outcome. Any that were spilled are read into `memory`.
 */
covey_status roster_outputs(const roster *list, const roster_fit *fit, arena *memory,
                            const float **outputs, covey_error *error);
covey_status roster_importance(const roster *list, const roster_fit *fit, arena *memory,
                               const double **importance, covey_error *error);
covey_status roster_fitted(const roster *list, const roster_fit *fit, arena *memory, cursor *fitted,
                           covey_error *error);

/* {"members": [...], "tasks": [...]} for the job's summary, or NULL without memory. */
json_t *roster_describe(const roster *list, const target_encoding *target);

void roster_release(roster *list);

#endif
