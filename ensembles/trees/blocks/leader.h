/* The leader of boosting on blocks: it chooses the splits, a batch of leaves at a time, and never
 * sees a histogram. */
#ifndef COVEY_ENSEMBLES_TREES_BLOCKS_LEADER_H
#define COVEY_ENSEMBLES_TREES_BLOCKS_LEADER_H

#include "ensembles/trees/blocks/step.h"

typedef struct {
    /* Has every block summed and every slice searched, and gathers the outcome. It may raise
     * `kept_since` to the step's own number. */
    covey_status (*take)(void *user, growth_step *step, step_outcome *outcome, covey_error *error);
    void *user;
} step_taker;

/* As learner_kind.fit(), for a request with a stream. It uses the request's checkpoints. */
covey_status block_boosting_lead(const fit_request *request, const step_taker *taker,
                                 fit_result *result, covey_error *error);

/* The same, with all the blocks on this rank. */
covey_status block_boosting_fit(const fit_request *request, fit_result *result, covey_error *error);

#endif
