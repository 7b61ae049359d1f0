#include "ensembles/learner.h"

#include "src/base/sizes.h"

static const learner_kind *const kinds[] = {
    &decision_tree_kind, &random_forest_kind, &extra_trees_kind,
    &boosted_trees_kind, &mlp_kind,           &linear_kind,
};

const learner_kind *learner_kind_at(size_t index)
{
    return index < COUNT_OF(kinds) ? kinds[index] : NULL;
}
