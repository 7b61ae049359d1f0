#include "ensembles/trees/grower.h"

#include "ensembles/trees/partition.h"

#include <string.h>

enum { TILE_ROWS = 1 << 16 };

grower grower_make(const fit_request *request, size_t rows, size_t leaf_limit, arena *memory)
{
    const schema *features = &request->posed->features;
    bool has_categories = false;
    for (size_t f = 0; f < features->count; f++)
        has_categories |= features->columns[f].kind == COLUMN_CATEGORY;
    return (grower){
        .shard = &request->shard.rows,
        .rows = ARENA_ARRAY(memory, uint32_t, rows),
        .spare_rows = ARENA_ARRAY(memory, uint32_t, rows),
        .leaves = ARENA_ARRAY(memory, growing_leaf, leaf_limit),
        .splits = ARENA_ARRAY(memory, tree_split, leaf_limit),
        .gains = ARENA_ARRAY(memory, float, leaf_limit),
        .sets = ARENA_ARRAY(memory, bin_set, has_categories ? leaf_limit : 0),
    };
}

void grower_begin(grower *growing, size_t count)
{
    growing->leaves[0] = (growing_leaf){growing->rows, (uint32_t)count, 0};
    growing->leaf_count = 1;
    growing->set_count = 0;
}

uint32_t grower_note_split(grower *growing, uint32_t leaf, const split_choice *choice)
{
    uint32_t rule = choice->rule;
    if (rule == FIRST_SET_RULE) {
        rule += growing->set_count;
        growing->sets[growing->set_count++] = choice->right_bins;
    }
    uint32_t added = growing->leaf_count++;
    growing->splits[added - 1] = (tree_split){leaf, choice->feature, rule};
    growing->gains[added - 1] = (float)choice->gain;
    return added;
}

void leaves_split(growing_leaf *leaves, uint32_t leaf, uint32_t added, const split_choice *choice,
                  const frame *shard, uint32_t *spare, thread_pool *pool)
{
    growing_leaf *left = &leaves[leaf];
    const uint8_t *bins = frame_feature_bins(shard, choice->feature);
    uint32_t left_count =
        (uint32_t)partition_rows(choice, bins, left->rows, left->count, spare, pool);
    left->depth++;
    leaves[added] = (growing_leaf){left->rows + left_count, left->count - left_count, left->depth};
    left->count = left_count;
}

uint32_t grower_split(grower *growing, uint32_t leaf, const split_choice *choice, thread_pool *pool)
{
    uint32_t added = grower_note_split(growing, leaf, choice);
    leaves_split(growing->leaves, leaf, added, choice, growing->shard, growing->spare_rows, pool);
    return added;
}

void grower_finish(const grower *growing, tree valued, grown_tree *grown)
{
    valued.split_count = growing->leaf_count - 1;
    valued.splits = growing->splits;
    valued.set_count = growing->set_count;
    valued.sets = growing->sets;
    grown->bytes.size = grown->gains.size = 0;
    tree_write(&valued, &grown->bytes);
    buffer_put(&grown->gains, growing->gains, valued.split_count, sizeof(float));
}

/* The leaves take turns on a tile of rows, whose scores stay in cache meanwhile. */
void leaves_add_values(const growing_leaf *leaves, const float *values, size_t leaf_count,
                       size_t width, float *scores)
{
    for (size_t first = 0; first < leaf_count; first += SMALL_TREE_LEAVES) {
        uint32_t done[SMALL_TREE_LEAVES] = {0};
        size_t count = size_min(SMALL_TREE_LEAVES, leaf_count - first);
        for (size_t end = TILE_ROWS, unfinished = count; unfinished > 0; end += TILE_ROWS) {
            unfinished = 0;
            for (size_t i = 0; i < count; i++) {
                growing_leaf leaf = leaves[first + i];
                float value = values[first + i];
                uint32_t next = done[i];
                for (; next < leaf.count && leaf.rows[next] < end; next++)
                    scores[leaf.rows[next] * width] += value;
                done[i] = next;
                unfinished += next < leaf.count;
            }
        }
    }
}

covey_status grown_tree_collect(const grown_tree *grown, const problem *posed, buffer *trees,
                                double *importance, arena *memory, tree *view, covey_error *error)
{
    TRY(buffer_status(&grown->bytes, error));
    TRY(buffer_status(&grown->gains, error));
    cursor in = cursor_over(&grown->bytes);
    if (!tree_read(&in, posed, memory, view))
        return memory->failed ? NO_MEMORY(error)
                              : BAD_INPUT(error, "the trees' values overflowed. Lower the rate.");
    for (size_t i = 0; i < view->split_count; i++)
        importance[view->splits[i].feature] += BUFFER_ITEMS(&grown->gains, float)[i];
    buffer_put(trees, grown->bytes.data, grown->bytes.size, 1);
    return buffer_status(trees, error);
}

void grown_trees_release(grown_tree *grown, size_t count)
{
    for (size_t i = 0; grown && i < count; i++) {
        buffer_release(&grown[i].bytes);
        buffer_release(&grown[i].gains);
    }
}

size_t sample_rows(const fit_request *request, double share, random_stream *stream, uint32_t *rows)
{
    if (share >= 1) {
        memcpy(rows, request->chosen, request->chosen_count * sizeof *rows);
        return request->chosen_count;
    }
    uint64_t bound = (uint64_t)(share * 0x1p64);
    size_t count = 0;
    for (size_t i = 0; i < request->chosen_count; i++) {
        rows[count] = request->chosen[i];
        count += random_next(stream) < bound;
    }
    if (count == 0)
        rows[count++] = request->chosen[random_below(stream, request->chosen_count)];
    return count;
}
