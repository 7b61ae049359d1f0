/* Making the design of a training job from what the user asks and what the table holds. */
#ifndef COVEY_ENSEMBLES_DESIGN_MAKE_H
#define COVEY_ENSEMBLES_DESIGN_MAKE_H

#include "ensembles/design.h"

/* Reads the target and the weights, a shard at a time. Afterwards call design_release(), on failure
 * too. */
covey_status design_make(training_design *design, const prepared_table *table,
                         const design_request *request, covey_error *error);

/* That pass over one shard, for the `delegate` of a request. */
covey_status design_survey(const prepared_table *table, size_t shard, const char *source,
                           cursor order, buffer *result, covey_error *error);

/* Adds such a result to `total`, which starts empty. The shards must come in order. */
void design_merge_survey(buffer *total, cursor part);

#endif
