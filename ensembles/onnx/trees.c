#include "ensembles/onnx/trees.h"

#include "ensembles/dense/encoder.h"
#include "ensembles/trees/tree_model.h"

/* For each number, BIN_LIMIT doubles: one that is never read, its edges, and then infinities. */
static onnx_value edge_table(onnx_graph *graph, const schema *features, size_t number_count)
{
    double *edges = ARENA_ARRAY(&graph->memory, double, size_product(number_count, BIN_LIMIT));
    double *next = edges;
    for (size_t f = 0; edges && f < features->count; f++) {
        const column *feature = &features->columns[f];
        for (size_t i = 0; feature->kind != COLUMN_CATEGORY && i < BIN_LIMIT; i++)
            *next++ = i >= 1 && i <= feature->edge_count ? feature->edges[i - 1] : INFINITY;
    }
    return onnx_vector(graph, ONNX_DOUBLE, edges, number_count * BIN_LIMIT);
}

/* A binary search among the edges, for all cells at once. Missing cells stay NaN. */
static onnx_value bin_numbers(onnx_graph *graph, const schema *features, onnx_value numbers)
{
    size_t count = encoder_sizes(features).number_count;
    int64_t *starts = ARENA_ARRAY(&graph->memory, int64_t, count);
    for (size_t i = 0; starts && i < count; i++)
        starts[i] = (int64_t)(i * BIN_LIMIT);
    onnx_value edges = edge_table(graph, features, count);
    onnx_value first = onnx_vector(graph, ONNX_INT64, starts, count), place = first;
    for (int64_t step = BIN_LIMIT / 2; step > 0; step /= 2) {
        onnx_value tried = ONNX_APPLY(graph, "Add", place, onnx_integer(graph, step));
        onnx_value edge = ONNX_APPLY(graph, "Gather", edges, tried);
        place = ONNX_APPLY(graph, "Where", ONNX_APPLY(graph, "Less", edge, numbers), tried, place);
    }
    onnx_value below = onnx_cast(graph, ONNX_APPLY(graph, "Sub", place, first), ONNX_FLOAT);
    onnx_value bins = ONNX_APPLY(graph, "Add", below, onnx_float(graph, 1));
    onnx_value missing = ONNX_APPLY(graph, "IsNaN", numbers);
    return ONNX_APPLY(graph, "Where", missing, onnx_float(graph, NAN), bins);
}

/* Given tests for small positive integers, onnxruntime compares the subtrees under them in the hope
 * of merging the tests. That takes too long on deep trees, so a category's bins are negated. */
static float category_value(size_t bin)
{
    return -(float)bin;
}

static onnx_value bin_category(onnx_graph *graph, const column *feature, onnx_value codes)
{
    float bins[OWN_SLOT_LIMIT + 3];
    size_t count = size_min(feature->level_count, OWN_SLOT_LIMIT + 1);
    for (size_t code = 0; code < count; code++)
        bins[code] = category_value(level_bin(code));
    bins[count] = category_value(MISSING_BIN);
    bins[count + 1] = category_value(level_bin(feature->level_count));
    return ONNX_APPLY(graph, "Gather", onnx_matrix(graph, ONNX_FLOAT, bins, count + 2, 1), codes);
}

/* The columns of the result are the numbers, and then the categories. */
static onnx_value bin_features(const onnx_level *level)
{
    const schema *features = level->features;
    onnx_value *parts = ARENA_ARRAY(&level->graph->memory, onnx_value, features->count + 1);
    if (!parts)
        return NULL;
    if (level->columns.numbers)
        parts[0] = bin_numbers(level->graph, features, level->columns.numbers);
    for (size_t f = 0; f < features->count; f++)
        if (features->columns[f].kind == COLUMN_CATEGORY)
            parts[f + 1] =
                bin_category(level->graph, &features->columns[f], level->columns.codes[f]);
    return onnx_join(level->graph, parts, features->count + 1);
}

static const uint32_t *columns_of_bins(const schema *features, arena *memory)
{
    uint32_t *columns = ARENA_ARRAY(memory, uint32_t, features->count);
    uint32_t number = 0, category = (uint32_t)encoder_sizes(features).number_count;
    for (size_t f = 0; columns && f < features->count; f++)
        columns[f] = features->columns[f].kind == COLUMN_CATEGORY ? category++ : number++;
    return columns;
}

/* The operator's lists: those with an item for each node, then for each value of a leaf. */
enum {
    NODE_TREES,
    NODE_IDS,
    NODE_MODES,
    NODE_COLUMNS,
    NODE_VALUES,
    NODE_IF_TRUE,
    NODE_IF_FALSE,
    NODE_MISSING_IS_TRUE,
    VALUE_TREES,
    VALUE_NODES,
    VALUE_OUTPUTS,
    VALUE_AMOUNTS,
    LIST_COUNT
};

static const onnx_attribute list_attributes[LIST_COUNT] = {
    [NODE_TREES] = {"nodes_treeids", .type = ONNX_INT64},
    [NODE_IDS] = {"nodes_nodeids", .type = ONNX_INT64},
    [NODE_MODES] = {"nodes_modes", .type = ONNX_STRING},
    [NODE_COLUMNS] = {"nodes_featureids", .type = ONNX_INT64},
    [NODE_VALUES] = {"nodes_values", .type = ONNX_FLOAT},
    [NODE_IF_TRUE] = {"nodes_truenodeids", .type = ONNX_INT64},
    [NODE_IF_FALSE] = {"nodes_falsenodeids", .type = ONNX_INT64},
    [NODE_MISSING_IS_TRUE] = {"nodes_missing_value_tracks_true", .type = ONNX_INT64},
    [VALUE_TREES] = {"target_treeids", .type = ONNX_INT64},
    [VALUE_NODES] = {"target_nodeids", .type = ONNX_INT64},
    [VALUE_OUTPUTS] = {"target_ids", .type = ONNX_INT64},
    [VALUE_AMOUNTS] = {"target_weights", .type = ONNX_FLOAT},
};

typedef struct {
    const schema *features;
    const uint32_t *columns; /* among the bins, for each feature */
    buffer lists[LIST_COUNT];

    /* The tree being listed, and the first node of each of its splits and then of each leaf. */
    const tree *current;
    size_t tree_index, next_node;
    size_t *first_nodes;
} tree_listing;

typedef struct {
    const char *mode;
    uint32_t column;
    float value;
    size_t if_true, if_false;
    bool missing_is_true;
} listed_node;

static void list_node(tree_listing *listing, listed_node node)
{
    buffer *lists = listing->lists;
    buffer_put_u64(&lists[NODE_TREES], listing->tree_index);
    buffer_put_u64(&lists[NODE_IDS], listing->next_node++);
    buffer_put(&lists[NODE_MODES], (const void *)&node.mode, 1, sizeof node.mode);
    buffer_put_u64(&lists[NODE_COLUMNS], node.column);
    buffer_put(&lists[NODE_VALUES], &node.value, 1, sizeof node.value);
    buffer_put_u64(&lists[NODE_IF_TRUE], node.if_true);
    buffer_put_u64(&lists[NODE_IF_FALSE], node.if_false);
    buffer_put_u64(&lists[NODE_MISSING_IS_TRUE], node.missing_is_true);
}

/* The operator has no sets, so a split of a category tests the bins of its smaller side in turn. */
typedef struct {
    bool go_right;
    size_t count; /* at least 1 */
    uint8_t bins[BIN_LIMIT];
} tested_bins;

static tested_bins smaller_side(const tree_listing *listing, const tree_node *split)
{
    const bin_set *right = &listing->current->sets[split->rule - FIRST_SET_RULE];
    tested_bins sides[2] = {{.go_right = false}, {.go_right = true}};
    for (size_t bin = 0; bin <= level_bin(listing->features->columns[split->feature].level_count);
         bin++) {
        tested_bins *side = &sides[bin_set_has(right, (uint8_t)bin)];
        side->bins[side->count++] = (uint8_t)bin;
    }
    bool right_is_smaller = sides[1].count > 0 && sides[1].count < sides[0].count;
    return sides[right_is_smaller || sides[0].count == 0];
}

static size_t first_node_of(const tree_listing *listing, uint32_t child)
{
    size_t place = child < LEAF_MARK ? child : listing->current->split_count + (child - LEAF_MARK);
    return listing->first_nodes[place];
}

static void list_split(tree_listing *listing, const tree_node *split)
{
    uint32_t column = listing->columns[split->feature];
    size_t sides[2] = {first_node_of(listing, split->children[0]),
                       first_node_of(listing, split->children[1])};
    if (split->rule < FIRST_SET_RULE) {
        list_node(listing,
                  (listed_node){"BRANCH_LEQ", column, (float)threshold_last_left(split->rule),
                                sides[0], sides[1], split->rule < MISSING_GOES_RIGHT});
        return;
    }
    tested_bins tested = smaller_side(listing, split);
    for (size_t i = 0; i < tested.count; i++) {
        size_t otherwise = i + 1 < tested.count ? listing->next_node + 1 : sides[!tested.go_right];
        list_node(listing, (listed_node){"BRANCH_EQ", column, category_value(tested.bins[i]),
                                         sides[tested.go_right], otherwise, false});
    }
}

static void list_leaf(tree_listing *listing, size_t leaf)
{
    const tree *from = listing->current;
    bool several = from->output == SEVERAL_OUTPUTS;
    size_t end = several ? from->value_starts[leaf + 1] : leaf + 1;
    for (size_t i = several ? from->value_starts[leaf] : leaf; i < end; i++) {
        buffer_put_u64(&listing->lists[VALUE_TREES], listing->tree_index);
        buffer_put_u64(&listing->lists[VALUE_NODES], listing->next_node);
        buffer_put_u64(&listing->lists[VALUE_OUTPUTS],
                       several ? from->value_outputs[i] : from->output);
        buffer_put(&listing->lists[VALUE_AMOUNTS], &from->values[i], 1, sizeof(float));
    }
    list_node(listing, (listed_node){.mode = "LEAF"});
}

/* False without memory. */
static bool list_tree(tree_listing *listing, const tree *listed, arena *scratch)
{
    size_t split_count = listed->split_count;
    const tree_node *splits = tree_link(listed, scratch);
    listing->first_nodes = ARENA_ARRAY(scratch, size_t, 2 * split_count + 1);
    if (scratch->failed)
        return false;
    listing->current = listed;
    listing->next_node = 0;
    for (size_t i = 0; i < 2 * split_count; i++) {
        bool tests_a_set = i < split_count && splits[i].rule >= FIRST_SET_RULE;
        size_t node_count = tests_a_set ? smaller_side(listing, &splits[i]).count : 1;
        listing->first_nodes[i + 1] = listing->first_nodes[i] + node_count;
    }
    for (size_t i = 0; i < split_count; i++)
        list_split(listing, &splits[i]);
    for (size_t leaf = 0; leaf <= split_count; leaf++)
        list_leaf(listing, leaf);
    return true;
}

static onnx_value apply_listing(const onnx_level *level, const tree_listing *listing)
{
    onnx_attribute attributes[LIST_COUNT + 1] = {
        [LIST_COUNT] = {"n_targets", .integer = (int64_t)level->goal.width}};
    for (size_t i = 0; i < LIST_COUNT; i++) {
        const buffer *counted = &listing->lists[i < VALUE_TREES ? NODE_TREES : VALUE_TREES];
        attributes[i] = list_attributes[i];
        attributes[i].items = listing->lists[i].data;
        attributes[i].count = BUFFER_COUNT(counted, int64_t);
        level->graph->memory.failed |= listing->lists[i].failed;
    }
    return onnx_apply_ml(level->graph, "TreeEnsembleRegressor", level->bins, attributes,
                         COUNT_OF(attributes));
}

static onnx_value sum_trees(const onnx_level *level, const uint32_t *columns, const tree *trees,
                            size_t count)
{
    bool *failed = &level->graph->memory.failed;
    tree_listing listing = {.features = level->features, .columns = columns};
    for (; listing.tree_index < count && !*failed; listing.tree_index++) {
        arena scratch = {0};
        *failed = !list_tree(&listing, &trees[listing.tree_index], &scratch);
        arena_release(&scratch);
    }
    onnx_value sums = apply_listing(level, &listing);
    for (size_t i = 0; i < LIST_COUNT; i++)
        buffer_release(&listing.lists[i]);
    return sums;
}

onnx_value onnx_trees(onnx_level *level, const void *loaded)
{
    const tree_model *model = loaded;
    onnx_graph *graph = level->graph;
    if (!level->bins)
        level->bins = bin_features(level);
    const uint32_t *columns = columns_of_bins(level->features, &graph->memory);
    if (!columns)
        return NULL;
    if (model->combination == TREES_BOOSTED)
        return onnx_link(level, sum_trees(level, columns, model->trees, model->tree_count));

    /* Means of votes or of whole numbers often fall right on an edge of the next level, where the
     * last bit picks the branch. Runtimes sum an operator's trees in any order, so there each tree
     * gets its own, and they are added in Covey's order. */
    size_t together = level->feeds_another ? 1 : model->tree_count;
    onnx_value sums = NULL;
    for (size_t t = 0; t < model->tree_count; t += together)
        sums = onnx_accumulate(graph, sums, sum_trees(level, columns, model->trees + t, together));
    return ONNX_APPLY(graph, "Div", sums, onnx_float(graph, (float)model->tree_count));
}
