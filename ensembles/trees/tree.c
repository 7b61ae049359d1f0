#include "ensembles/trees/tree.h"

#include <math.h>

/* No number of trees can add values of this size up to infinity. */
static const float largest_value = 1e20F;

void tree_write(const tree *written, buffer *out)
{
    buffer_put_u32(out, written->split_count);
    buffer_put_u32(out, written->set_count);
    buffer_put_u32(out, written->value_count);
    buffer_put_u32(out, written->output);
    buffer_put(out, written->splits, written->split_count, sizeof(tree_split));
    buffer_put(out, written->sets, written->set_count, sizeof(bin_set));
    buffer_put(out, written->values, written->value_count, sizeof(float));
    if (written->output == SEVERAL_OUTPUTS) {
        buffer_put(out, written->value_starts, (size_t)written->split_count + 2, sizeof(uint32_t));
        buffer_put(out, written->value_outputs, written->value_count, sizeof(uint32_t));
    }
}

static bool rule_suits(uint32_t rule, const column *feature, size_t set_count)
{
    if (feature->kind == COLUMN_CATEGORY)
        return rule >= FIRST_SET_RULE && rule - FIRST_SET_RULE < set_count;
    return rule < FIRST_SET_RULE && threshold_last_left(rule) <= feature->edge_count;
}

static bool splits_are_sound(const tree *read, const schema *features)
{
    for (size_t i = 0; i < read->split_count; i++) {
        tree_split split = read->splits[i];
        if (split.leaf > i || split.feature >= features->count ||
            !rule_suits(split.rule, &features->columns[split.feature], read->set_count))
            return false;
    }
    return true;
}

static bool values_are_sound(const tree *read, size_t width)
{
    size_t leaf_count = (size_t)read->split_count + 1;
    bool sound = true;
    for (size_t i = 0; i < read->value_count; i++)
        sound &= fabsf(read->values[i]) <= largest_value;
    if (read->output != SEVERAL_OUTPUTS)
        return sound && read->output < width && read->value_count == leaf_count;

    for (size_t i = 0; i < read->value_count; i++)
        sound &= read->value_outputs[i] < width;
    for (size_t leaf = 0; leaf < leaf_count; leaf++)
        sound &= read->value_starts[leaf] < read->value_starts[leaf + 1];
    return sound && read->value_starts[0] == 0 &&
           read->value_starts[leaf_count] == read->value_count;
}

tree tree_view(cursor *in)
{
    tree read = {0};
    read.split_count = cursor_u32(in);
    read.set_count = cursor_u32(in);
    read.value_count = cursor_u32(in);
    read.output = cursor_u32(in);
    read.splits = cursor_take(in, read.split_count, sizeof(tree_split));
    read.sets = cursor_take(in, read.set_count, sizeof(bin_set));
    read.values = cursor_take(in, read.value_count, sizeof(float));
    if (read.output == SEVERAL_OUTPUTS) {
        read.value_starts = cursor_take(in, (size_t)read.split_count + 2, sizeof(uint32_t));
        read.value_outputs = cursor_take(in, read.value_count, sizeof(uint32_t));
    }
    return read;
}

bool tree_read(cursor *in, const problem *posed, arena *memory, tree *read)
{
    *read = tree_view(in);
    if (in->failed || read->split_count >= LEAF_MARK || !splits_are_sound(read, &posed->features) ||
        !values_are_sound(read, posed->goal.width))
        return false;
    if (read->split_count >= SMALL_TREE_LEAVES)
        read->nodes = tree_link(read, memory);
    return !memory->failed;
}

const tree_node *tree_link(const tree *linked, arena *memory)
{
    arena scratch = {0};
    tree_node *nodes = ARENA_ARRAY(memory, tree_node, linked->split_count);
    /* Going backwards, this is what has become of each leaf: the next split of it, or itself. */
    uint32_t *fates = ARENA_ARRAY(&scratch, uint32_t, (size_t)linked->split_count + 1);
    memory->failed |= scratch.failed;
    if (!memory->failed) {
        for (uint32_t leaf = 0; leaf <= linked->split_count; leaf++)
            fates[leaf] = LEAF_MARK + leaf;
        for (uint32_t i = linked->split_count; i-- > 0;) {
            tree_split split = linked->splits[i];
            nodes[i] = (tree_node){split.feature, split.rule, {fates[split.leaf], fates[i + 1]}};
            fates[split.leaf] = i;
        }
    }
    arena_release(&scratch);
    return memory->failed ? NULL : nodes;
}

void tree_find_turns(const tree *small, uint16_t *turns)
{
    uint16_t fates[SMALL_TREE_LEAVES];
    for (size_t leaf = 0; leaf <= small->split_count; leaf++)
        fates[leaf] = (uint16_t)(SMALL_TREE_LEAVES + leaf);
    for (size_t i = small->split_count; i-- > 0;) {
        turns[2 * i] = fates[small->splits[i].leaf];
        turns[2 * i + 1] = fates[i + 1];
        fates[small->splits[i].leaf] = (uint16_t)i;
    }
}
