/* The root's list of a training job's members and their fits, and what has come of each. */
#ifndef COVEY_TRAIN_MEMBER_LIST_H
#define COVEY_TRAIN_MEMBER_LIST_H

#include "ensembles/presets.h"
#include "predictor/estimate.h"
#include "src/train/fit_task.h"

enum { FIT_LIMIT = 10000000 };

typedef struct {
    const member_spec *spec;
    size_t shard;                /* or ALL_SHARDS */
    size_t first_fit, fit_count; /* one for each fold */
    bool is_distributed;         /* all ranks share its one fit */
    double weight, loss;         /* once the members are combined */
    size_t level;                /* 1 for a stacker */
    size_t output;               /* as target_output_of() numbers them */
    bool feeds;                  /* its outputs are inputs of the stackers */
} listed_member;

typedef struct {
    size_t member;
    fit_order order;
    fit_shape shape;
    task_estimate estimate;
    double speed;             /* of the root at this fit, as the time model takes it */
    double predicted_seconds; /* at the root's speed, before any task ran */

    buffer result;
    fit_outcome outcome;
    bool is_spilled; /* the result is then empty, and lies in the spill file */
    uint64_t spill_offset;
    int rank;
    double seconds;
    bool resumed;
} listed_fit;

/* A zeroed member list is empty. */
typedef struct {
    buffer member_store, fit_store;
    listed_member *members;
    listed_fit *fits;
    size_t member_count, fit_count;
    size_t pooled_fit_count; /* the first fits, which are tasks; the rest are distributed */

    /* Set these before member_list_make(), or leave them zero. */
    const problem *stacked; /* what the members see if they are stackers */
    uint64_t batch;         /* gives a job's later lists other seeds */

    const problem *posed; /* whose features the results' importances are of */

    /* Of the ensemble, once the members are combined; as in a model. */
    double temperature, loss;
    bool has_factors;
    double factors[CLASS_LIMIT], offsets[QUANTILE_LIMIT];

    const file *spill; /* borrowed; takes the results beyond `result_room`. NULL keeps them all. */
    size_t result_room;
    uint64_t spill_size;
} member_list;

/* Every shard that has rows to learn from gets every member, but for those that learn from all
 * rows: they follow, once each, with the distributed ones last. Borrows from `data` and `wanted`.
 */
covey_status member_list_make(member_list *list, const training_data *data, const preset *wanted,
                              covey_error *error);

/* Drops the members whose flag is not set, with their fits. The others keep their order. */
void member_list_keep(member_list *list, const bool *kept);

/* Appends a member with a fit for each shape. Those that are distributed must come last. */
covey_status member_list_add(member_list *list, const training_data *data, listed_member member,
                             size_t first_fold, uint64_t seed, const fit_shape *shapes,
                             covey_error *error);

/* Appends the members of `more`, and takes the results of their fits. The list is then only for
 * weighing. */
covey_status member_list_join(member_list *list, member_list *more, covey_error *error);

/* Otherwise each member has one fit, and they share a hold-out. */
static inline bool member_list_has_folds(const member_list *list)
{
    return list->members[0].fit_count > 1;
}

static inline bool listed_fit_is_finished(const listed_fit *fit)
{
    return fit->result.size > 0 || fit->is_spilled;
}

static inline fit_cost member_list_cost(const member_list *list, const listed_fit *fit)
{
    const member_spec *spec = list->members[fit->member].spec;
    return spec->kind->cost(spec->settings, &fit->shape);
}

/* Takes `result`. */
covey_status member_list_accept(member_list *list, size_t fit, buffer *result, covey_error *error);

/* Call once the journal has an accepted result: it moves to the spill file if there is no room. */
covey_status member_list_settle(member_list *list, size_t fit, covey_error *error);

/* Gives a part of a finished fit's result. If that was spilled, the part is read into `memory`. */
covey_status member_list_read(const member_list *list, const listed_fit *fit, result_part part,
                              arena *memory, const void **bytes, covey_error *error);

/* {"members": [...], "tasks": [...]} for the job's summary, or NULL without memory. */
json_t *member_list_describe(const member_list *list, const target_encoding *target);

void member_list_release(member_list *list);

#endif
