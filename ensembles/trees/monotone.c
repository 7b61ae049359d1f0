#include "ensembles/trees/monotone.h"

monotone_node *monotone_nodes_make(const schema *features, size_t leaf_limit, arena *memory)
{
    for (size_t f = 0; f < features->count; f++)
        if (features->columns[f].direction)
            return ARENA_ARRAY(memory, monotone_node, leaf_limit);
    return NULL;
}

static float held_within(const monotone_node *node, float value)
{
    return fminf(fmaxf(value, node->lowest), node->highest);
}

/* Undoing the splits from the last one gives each the sums of all that grew from its two sides. */
static void find_middles(const grower *grown, monotone_node *nodes, const float *values)
{
    for (size_t leaf = 0; leaf < grown->leaf_count; leaf++) {
        nodes[leaf].weight = fmax(nodes[leaf].weight, 1);
        nodes[leaf].sum = nodes[leaf].weight * values[leaf];
    }
    for (size_t added = grown->leaf_count; added-- > 1;) {
        monotone_node *left = &nodes[grown->splits[added - 1].leaf], *right = &nodes[added];
        right->middle = (float)((left->sum / left->weight + right->sum / right->weight) / 2);
        left->sum += right->sum;
        left->weight += right->weight;
    }
}

void monotone_enforce(const schema *features, const grower *grown, monotone_node *nodes,
                      float *values)
{
    if (!nodes)
        return;
    find_middles(grown, nodes, values);
    nodes->lowest = -INFINITY;
    nodes->highest = INFINITY;
    for (size_t added = 1; added < grown->leaf_count; added++) {
        tree_split split = grown->splits[added - 1];
        monotone_node *left = &nodes[split.leaf], *right = &nodes[added];
        right->lowest = left->lowest;
        right->highest = left->highest;
        bool parts_blanks_alone = split.rule == threshold_rule(MISSING_BIN, false);
        int direction = parts_blanks_alone ? 0 : features->columns[split.feature].direction;
        float middle = held_within(left, right->middle);
        if (direction > 0)
            left->highest = right->lowest = middle;
        if (direction < 0)
            left->lowest = right->highest = middle;
    }
    for (size_t leaf = 0; leaf < grown->leaf_count; leaf++)
        values[leaf] = held_within(&nodes[leaf], values[leaf]);
}
