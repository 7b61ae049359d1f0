/* Ridge, logistic and softmax models: the kind "linear". */
#ifndef COVEY_ENSEMBLES_DENSE_LINEAR_H
#define COVEY_ENSEMBLES_DENSE_LINEAR_H

#include "ensembles/dense/lbfgs.h"
#include "ensembles/learner.h"

/* Fills `result` as learner_kind.fit() does, from a solution however it was found. */
covey_status linear_store(objective goal, const design_layout *layout,
                          const lbfgs_solution *solution, fit_result *result, covey_error *error);

/* `count` of a shard's rows, for the design matrix. */
static inline design_source linear_source(const design_layout *layout, objective goal,
                                          const labelled_frame *shard, const uint32_t *chosen,
                                          size_t count)
{
    return (design_source){layout,         goal,   &shard->rows, shard->targets,
                           shard->weights, chosen, count};
}

/* As learner_kind.fit(), by L-BFGS on sums over the request's chosen rows. */
covey_status linear_train(const fit_request *request, const design_layout *layout, row_summer rows,
                          arena *memory, fit_result *result, covey_error *error);

#endif
