/* One model from the members of an earlier one and of its update. */
#ifndef COVEY_ENSEMBLES_MODEL_JOIN_H
#define COVEY_ENSEMBLES_MODEL_JOIN_H

#include "ensembles/model.h"

/* Hands the weight of any stackers to the members that fed them, and drops the calibration. The
 * model then predicts the plain blend that a join keeps of it. True if it had stackers. */
bool model_flatten(covey_model *model);

/* The index among the `later` classes of each `earlier` one, in `memory`; NULL without memory. */
uint32_t *map_classes(const target_encoding *earlier, const target_encoding *later, arena *memory);

typedef struct {
    const covey_model *earlier; /* flattened */
    const covey_model *added; /* of one level, and with its columns, its classes and perhaps more */
    double added_shares[1 + QUANTILE_LIMIT]; /* of each output's weight */
    size_t byte_limit;                       /* on model_learned_bytes() */
} join_request;

/* Drops the earlier members that earn the least for their size, as far as the limits ask. `parts`
 * has all but the members and the generated features. Free `*joined` with model_free(). */
covey_status model_join(const join_request *request, model_parts parts, covey_model **joined,
                        covey_error *error);

#endif
