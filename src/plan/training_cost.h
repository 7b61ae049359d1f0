/* The time and memory of a whole training job on some ranks, from the estimates of its fits. */
#ifndef COVEY_PLAN_TRAINING_COST_H
#define COVEY_PLAN_TRAINING_COST_H

#include "src/train/feature_stage.h"
#include "src/train/memory_budget.h"

/* What holds for any number of ranks. */
typedef struct {
    const covey_options *options;
    size_t threads;
    task_estimate *pooled; /* on this machine */
    size_t pooled_count;
    const member_list *list;        /* for its distributed fits */
    double low_factor, high_factor; /* from the time of the fits to the ends of its interval */
    double reading_seconds, ending_seconds;
    feature_effort features;
    bool searches, refits;
    memory_needs needs;
    double result_bytes;
} training_workload;

/* For a member list with estimates, whose table took `reading_seconds` to prepare. Borrows the
 * list, and lives in `memory`. */
covey_status training_workload_make(const training_data *data, const member_list *list,
                                    const covey_options *options, double reading_seconds,
                                    arena *memory, training_workload *made, covey_error *error);

typedef struct {
    size_t ranks;
    double seconds, low, high;
    double starting_seconds, fitting_seconds;
    double rank_bytes, root_bytes; /* the root also holds results, and builds the model */
} training_cost;

covey_status training_cost_on(const training_workload *work, size_t ranks, training_cost *cost,
                              covey_error *error);

#endif
