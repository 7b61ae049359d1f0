/* The rounds of boosting, and early stopping, with trees from any source. */
#ifndef COVEY_ENSEMBLES_TREES_BOOSTING_ROUNDS_H
#define COVEY_ENSEMBLES_TREES_BOOSTING_ROUNDS_H

#include "ensembles/trees/newton_step.h"

/* A round has a tree for each output. Those of round 0 are one leaf each. */
typedef struct {
    /* Fills `grown`, for a round after that. */
    covey_status (*grow)(void *self, uint32_t round, grown_tree *grown, covey_error *error);

    /* Gets the trees of every round, once they are in the model. */
    void (*adopt)(void *self, uint32_t round, const grown_tree *grown, const tree *trees);
    void *self;
} tree_source;

/* As learner_kind.fit(). `pool` scores the held-out rows. */
covey_status boosting_run(const fit_request *request, const tree_source *source, thread_pool *pool,
                          fit_result *result, covey_error *error);

/* What the trees so far make of some rows. */
typedef struct {
    const frame *rows;
    objective goal;
    float *scores, *outputs;
} running_scores;

/* Check memory->failed. */
running_scores running_scores_make(const frame *rows, objective goal, arena *memory);

/* Adds the trees to the scores, and brings the outputs up to date. */
void running_scores_add(running_scores *running, const tree *trees, size_t count,
                        thread_pool *pool);

#endif
