/* Growing one boosted tree on a shard: a Newton step on the loss, best leaf first. */
#ifndef COVEY_ENSEMBLES_TREES_NEWTON_TREE_H
#define COVEY_ENSEMBLES_TREES_NEWTON_TREE_H

#include "ensembles/trees/newton_step.h"

/* The working memory of one thread, or of one thread pool. */
typedef struct newton_grower newton_grower;

typedef struct {
    const gradient_source *source;
    size_t output;
    const uint32_t *rows; /* ascending */
    size_t row_count;
    uint64_t seed;
    float *scores; /* unless NULL, the tree's values are added to those of the rows */
} newton_task;

/* The request's settings are boosting_settings. With `may_pack`, the grower takes a copy of the
 * shard if that is faster. Check memory->failed. */
newton_grower *newton_grower_make(const fit_request *request, thread_pool *pool, bool may_pack,
                                  arena *memory);

void newton_grow(newton_grower *growing, const newton_task *task, grown_tree *grown);

/* What a grower's histograms take. */
size_t newton_histogram_bytes(const boosting_settings *settings, size_t feature_count);

#endif
