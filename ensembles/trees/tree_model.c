#include "ensembles/trees/tree_model.h"

#include "ensembles/trees/route.h"

#include <string.h>

enum { TREE_FORMAT_VERSION = 1 };

void tree_model_begin(tree_combination combination, size_t tree_count, buffer *out)
{
    buffer_put_u32(out, TREE_FORMAT_VERSION);
    buffer_put_u32(out, combination);
    buffer_put_u32(out, (uint32_t)tree_count);
}

void tree_model_recount(uint32_t tree_count, buffer *model)
{
    if (!model->failed)
        BUFFER_ITEMS(model, uint32_t)[2] = tree_count;
}

static bool holds_probabilities(const tree *checked)
{
    bool sound = true;
    for (size_t i = 0; i < checked->value_count; i++)
        sound &= checked->values[i] >= 0 && checked->values[i] <= 1;
    return sound;
}

static bool add_turns(tree *trees, size_t tree_count, arena *memory)
{
    size_t splits = 0;
    for (size_t t = 0; t < tree_count; t++)
        splits += trees[t].nodes ? 0 : trees[t].split_count;
    uint16_t *turns = ARENA_ARRAY(memory, uint16_t, 2 * splits);
    for (tree *each = trees; turns && each < trees + tree_count; each++) {
        if (each->nodes)
            continue;
        tree_find_turns(each, turns);
        each->turns = turns;
        turns += 2 * (size_t)each->split_count;
    }
    return turns != NULL;
}

covey_status tree_model_load(const problem *posed, cursor fitted, arena *memory, const void **model)
{
    uint32_t version = cursor_u32(&fitted);
    uint32_t combination = cursor_u32(&fitted);
    uint32_t tree_count = cursor_u32(&fitted);
    if (version != TREE_FORMAT_VERSION || combination > TREES_BOOSTED || tree_count == 0 ||
        tree_count > fitted.left / (4 * sizeof(uint32_t)))
        return COVEY_BAD_INPUT;

    tree_model *loaded = ARENA_ARRAY(memory, tree_model, 1);
    tree *trees = ARENA_ARRAY(memory, tree, tree_count);
    bool votes = combination == TREES_AVERAGED && posed->goal.classes > 0;
    bool sound = !memory->failed;
    for (size_t t = 0; sound && t < tree_count; t++)
        sound = tree_read(&fitted, posed, memory, &trees[t]) &&
                (!votes || holds_probabilities(&trees[t]));
    if (!sound || !cursor_finished(&fitted) || !add_turns(trees, tree_count, memory))
        return memory->failed ? COVEY_NO_MEMORY : COVEY_BAD_INPUT;

    *loaded = (tree_model){posed->goal, (tree_combination)combination, trees, tree_count};
    *model = loaded;
    return COVEY_OK;
}

covey_status tree_model_predict(const void *model, const frame *rows, float *outputs,
                                covey_error *error)
{
    (void)error;
    const tree_model *loaded = model;
    size_t output_count = rows->rows * loaded->goal.width;
    memset(outputs, 0, output_count * sizeof *outputs);
    trees_add(loaded->trees, loaded->tree_count, rows, loaded->goal.width, outputs);
    if (loaded->combination == TREES_BOOSTED)
        objective_link(loaded->goal, outputs, rows->rows, outputs);
    else
        for (size_t i = 0; i < output_count; i++)
            outputs[i] /= (float)loaded->tree_count;
    return COVEY_OK;
}

static const double SPLIT_SECONDS = 3.5e-11, SMALL_TREE_SECONDS = 5.5e-10, LEVEL_SECONDS = 4.3e-9,
                    MISS_SECONDS = 8e-10, CACHED_LEAVES = 2048;

member_cost tree_model_cost(double trees, double leaf_bytes, double fitted_bytes)
{
    double leaves = fmax(fitted_bytes / (leaf_bytes * trees), 2);
    if (leaves <= SMALL_TREE_LEAVES)
        return (member_cost){.sweeps = trees * (SMALL_TREE_SECONDS + leaves * SPLIT_SECONDS),
                             .loaded_bytes = trees * leaves * 2 * sizeof(uint16_t)};
    double level = LEVEL_SECONDS + MISS_SECONDS * log2(fmax(leaves / CACHED_LEAVES, 1));
    return (member_cost){.descents = trees * 1.2 * log2(leaves) * level,
                         .loaded_bytes = trees * leaves * sizeof(tree_node)};
}
