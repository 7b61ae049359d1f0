/* The rows of a fit_request, whether it has one shard or streams several. */
#ifndef COVEY_ENSEMBLES_TRAINING_ROWS_H
#define COVEY_ENSEMBLES_TRAINING_ROWS_H

#include "ensembles/learner.h"

static inline size_t request_shard_count(const fit_request *request)
{
    return request->stream ? request->stream->shard_count : 1;
}

/* Lends one shard to `visit`, unless it has no row to learn from. */
typedef covey_status shard_visitor(void *user, const chosen_rows *shard, covey_error *error);
covey_status request_visit(const fit_request *request, size_t shard, shard_visitor *visit,
                           void *user, covey_error *error);

/* Lends each such shard in turn, without its cells. */
covey_status request_visit_labels(const fit_request *request, shard_visitor *visit, void *user,
                                  covey_error *error);

/* Writes the best constant score of each output. */
covey_status request_priors(const fit_request *request, float *scores, covey_error *error);

#endif
