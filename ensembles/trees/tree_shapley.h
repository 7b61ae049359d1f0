/* The operations of learner_kind that attribute, for a tree_model. */
#ifndef COVEY_ENSEMBLES_TREES_TREE_SHAPLEY_H
#define COVEY_ENSEMBLES_TREES_TREE_SHAPLEY_H

#include "ensembles/trees/tree_model.h"

const void *tree_model_prepare_attribution(const void *model, arena *memory);
void tree_model_attribute(const void *prepared, const attribution *task);

#endif
