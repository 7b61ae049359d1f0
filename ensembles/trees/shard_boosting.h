/* Boosting on one shard, which is at hand as a whole. */
#ifndef COVEY_ENSEMBLES_TREES_SHARD_BOOSTING_H
#define COVEY_ENSEMBLES_TREES_SHARD_BOOSTING_H

#include "ensembles/learner.h"

/* As learner_kind.fit(). */
covey_status shard_boosting_fit(const fit_request *request, fit_result *result, covey_error *error);

#endif
