#include "predictor/inference/member_cost.h"

#include "ensembles/dense/epochs.h"
#include "ensembles/spec.h"
#include "ensembles/trees/tree.h"

#include <string.h>

/* Seconds for one row, measured on one machine; the time model learns what they leave. */
static const double SPLIT_SECONDS = 3.5e-11, SMALL_TREE_SECONDS = 5.5e-10, LEVEL_SECONDS = 4.3e-9,
                    MISS_SECONDS = 8e-10, PRODUCT_SECONDS = 1.65e-11, INPUT_SECONDS = 7e-9,
                    UNIT_SECONDS = 7.5e-9, CELL_SECONDS = 3e-9, OUTPUT_SECONDS = 4e-9,
                    WEIGHT_SECONDS = 5e-10, ROW_SECONDS = 2e-8;

static const double CACHED_LEAVES = 2048;

static double whole_setting(const member_spec *spec, const char *name, double otherwise)
{
    for (size_t i = 0; i < spec->kind->setting_count; i++) {
        const setting *known = &spec->kind->settings[i];
        if (strcmp(known->name, name) != 0)
            continue;
        uint32_t value;
        memcpy(&value, spec->settings + known->offset, sizeof value);
        return value;
    }
    return otherwise;
}

/* Of one fold. Early stopping and pure leaves make both unknown, so they come from its size. */
typedef struct {
    double trees, leaves;
} wood;

static wood guess_wood(const member_spec *spec, const problem *posed, double bytes)
{
    double outputs = (double)posed->goal.width, trees = whole_setting(spec, "trees", 1);
    double leaf_bytes = sizeof(tree_split) + sizeof(float);
    if (spec->kind == &boosted_trees_kind) {
        double depth = whole_setting(spec, "depth", 0), leaves = whole_setting(spec, "leaves", 2);
        leaves = depth > 0 ? fmin(leaves, exp2(depth)) : leaves;
        trees = fmin(trees * outputs, fmax(bytes / (leaf_bytes * leaves), 1));
    } else if (outputs > 1) {
        leaf_bytes += 3 * sizeof(uint32_t);
    }
    return (wood){trees, fmax(bytes / (leaf_bytes * trees), 2)};
}

static member_cost cost_of_trees(wood grown)
{
    if (grown.leaves <= SMALL_TREE_LEAVES)
        return (member_cost){.sweeps =
                                 grown.trees * (SMALL_TREE_SECONDS + grown.leaves * SPLIT_SECONDS)};
    double level = LEVEL_SECONDS + MISS_SECONDS * log2(fmax(grown.leaves / CACHED_LEAVES, 1));
    return (member_cost){.descents = grown.trees * 1.2 * log2(grown.leaves) * level,
                         .loaded_bytes = grown.trees * grown.leaves * sizeof(tree_node)};
}

static member_cost cost_of_network(const member_spec *spec, const problem *posed)
{
    mlp_settings settings = mlp_settings_for((const void *)spec->settings, posed, 1);
    network_shape shape = network_sizes(posed, &settings.hidden, settings.embed);
    return (member_cost){.products =
                             (double)network_group_size(&shape, GROUP_WEIGHTS) * PRODUCT_SECONDS,
                         .rest = ROW_SECONDS + (double)posed->features.count * CELL_SECONDS +
                                 (double)shape.layers[0].inputs * INPUT_SECONDS +
                                 (double)network_group_size(&shape, GROUP_BIASES) * UNIT_SECONDS};
}

static member_cost cost_of_fold(const member_shape *member, double bytes)
{
    member_spec spec;
    covey_error unread;
    if (spec_parse(member->spec, &spec, &unread) != COVEY_OK)
        return (member_cost){.rest = bytes / sizeof(float) * PRODUCT_SECONDS};
    if (spec.kind->predict == mlp_kind.predict)
        return cost_of_network(&spec, member->posed);
    if (spec.kind->predict == boosted_trees_kind.predict)
        return cost_of_trees(guess_wood(&spec, member->posed, bytes));
    double cells = (double)member->posed->features.count,
           outputs = (double)member->posed->goal.width;
    return (member_cost){.rest = ROW_SECONDS + cells * (CELL_SECONDS + outputs * WEIGHT_SECONDS)};
}

member_cost member_cost_of(const member_shape *member)
{
    double folds = fmax((double)member->fold_count, 1), bytes = (double)member->stored_bytes;
    member_cost fold = cost_of_fold(member, bytes / folds);
    fold.rest += (double)member->posed->goal.width * OUTPUT_SECONDS;
    return (member_cost){folds * fold.sweeps, folds * fold.descents, folds * fold.products,
                         folds * fold.rest, bytes + folds * fold.loaded_bytes};
}
