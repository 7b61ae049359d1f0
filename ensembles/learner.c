#include "ensembles/learner.h"

#include "src/base/sizes.h"

#include <string.h>

#define KINDS(ROW)          \
    ROW(decision_tree_kind) \
    ROW(random_forest_kind) \
    ROW(extra_trees_kind)   \
    ROW(boosted_trees_kind) \
    ROW(mlp_kind)           \
    ROW(linear_kind)

#define DECLARE(kind) extern const learner_kind kind;
#define LIST(kind) &(kind),
KINDS(DECLARE)
static const learner_kind *const kinds[] = {KINDS(LIST)};

const learner_kind *learner_kind_at(size_t index)
{
    return index < COUNT_OF(kinds) ? kinds[index] : NULL;
}

const learner_kind *learner_kind_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i]->name, name) == 0)
            return kinds[i];
    return NULL;
}
