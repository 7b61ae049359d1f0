/* Interventional Shapley values of trees (Lundberg et al., 2020). A path on which `a` features must
 * come from the row, and `b` from the background, is a game with a closed form. Background rows
 * that have gone the same way share a walk, as the bits of a word. */
#include "ensembles/trees/tree_shapley.h"

/* Bounds the recursion. */
enum { DEPTH_LIMIT = 256, WORD_BITS = 64 };

enum { UNDECIDED, FROM_BACKGROUND, FROM_ROW };

static bool is_shallow(const tree *linked, arena *memory)
{
    uint16_t *depths = ARENA_ARRAY(memory, uint16_t, linked->split_count);
    for (size_t i = 0; depths && i < linked->split_count; i++) {
        if (depths[i] == DEPTH_LIMIT)
            return false;
        for (size_t side = 0; side < 2; side++)
            if (linked->nodes[i].children[side] < LEAF_MARK)
                depths[linked->nodes[i].children[side]] = depths[i] + 1;
    }
    return depths != NULL;
}

const void *tree_model_prepare_attribution(const void *model, arena *memory)
{
    const tree_model *loaded = model;
    if (loaded->goal.classes > 0 ||
        (loaded->combination == TREES_BOOSTED && loaded->goal.kind->link))
        return NULL;
    tree_model *linked = arena_copy(memory, loaded, 1, sizeof *loaded);
    tree *trees = arena_copy(memory, loaded->trees, loaded->tree_count, sizeof *trees);
    bool suits = linked && trees;
    for (tree *each = trees; suits && each < trees + loaded->tree_count; each++) {
        arena passing = {0};
        each->nodes = each->nodes ? each->nodes : tree_link(each, memory);
        suits = each->nodes && each->output != SEVERAL_OUTPUTS &&
                (each->split_count < DEPTH_LIMIT || is_shallow(each, &passing));
        arena_release(&passing);
    }
    if (suits)
        linked->trees = trees;
    return suits ? linked : NULL;
}

typedef struct {
    const attribution *task;
    const tree *walked;
    size_t first_variant; /* of the background row of bit 0 */
    double scale;
} walk;

typedef struct {
    uint32_t from_row, from_background; /* the features that are decided */
    double weight;                      /* a! b! / (a + b)! */
} path;

/* What the leaves below give each feature that is decided above, by its side. */
typedef struct {
    double from_row, from_background;
} credit;

static void add_credit(credit *total, credit more)
{
    total->from_row += more.from_row;
    total->from_background += more.from_background;
}

/* The rows that go left, and right, in some variant that the marks allow. Gives a source that is
 * undecided, if there is one. */
static uint32_t find_sides(const walk *self, const tree_node *node, uint64_t rows,
                           uint64_t sides[2])
{
    const attribution *task = self->task;
    const column_sources *sources = &task->sources[task->variants.position[node->feature]];
    const uint8_t *bins = frame_feature_bins(&task->variants, node->feature) + self->first_variant;
    uint32_t open = 0, taken = 0, undecided = 0;
    for (uint32_t s = 0; s < sources->count; s++) {
        uint8_t mark = task->marks[sources->features[s]];
        taken |= (uint32_t)(mark == FROM_ROW) << s;
        open |= (uint32_t)(mark == UNDECIDED) << s;
        undecided = mark == UNDECIDED ? sources->features[s] : undecided;
    }
    sides[0] = sides[1] = 0;
    for (uint32_t subset = open;; subset = (subset - 1) & open) {
        uint32_t variant = taken | subset;
        uint64_t right = 0;
        if (variant + 1 == 1U << sources->count) /* the row's own cell, whatever the background */
            right = rule_goes_right(node->rule, self->walked->sets, bins[variant]) ? rows : 0;
        else
            for (uint64_t left = rows; left; left &= left - 1) {
                size_t row = (size_t)__builtin_ctzll(left);
                right |= (uint64_t)rule_goes_right(node->rule, self->walked->sets,
                                                   bins[row * task->variant_count + variant])
                         << row;
            }
        sides[0] |= rows & ~right;
        sides[1] |= right;
        if (subset == 0)
            return undecided;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): to DEPTH_LIMIT
static credit descend(const walk *self, uint32_t place, uint64_t rows, path above)
{
    if (place >= LEAF_MARK) {
        double worth =
            above.weight * self->walked->values[place - LEAF_MARK] * __builtin_popcountll(rows);
        return (credit){above.from_row ? worth / above.from_row : 0,
                        above.from_background ? worth / above.from_background : 0};
    }
    const tree_node *node = &self->walked->nodes[place];
    uint64_t sides[2];
    uint32_t feature = find_sides(self, node, rows, sides);
    uint64_t torn = sides[0] & sides[1];
    credit total = {0};
    for (size_t side = 0; side < 2; side++)
        if (sides[side] & ~torn)
            add_credit(&total, descend(self, node->children[side], sides[side] & ~torn, above));
    if (!torn)
        return total;
    uint32_t a = above.from_row, b = above.from_background;
    double step = above.weight / (a + b + 1);
    self->task->marks[feature] = FROM_ROW;
    credit with = descend(self, place, torn, (path){a + 1, b, step * (a + 1)});
    self->task->marks[feature] = FROM_BACKGROUND;
    credit without = descend(self, place, torn, (path){a, b + 1, step * (b + 1)});
    self->task->marks[feature] = UNDECIDED;
    self->task->values[feature] += self->scale * (with.from_row - without.from_background);
    add_credit(&total, with);
    add_credit(&total, without);
    return total;
}

void tree_model_attribute(const void *prepared, const attribution *task)
{
    const tree_model *model = prepared;
    size_t rows = task->variants.rows / task->variant_count;
    walk self = {.task = task,
                 .scale = task->scale /
                          (model->combination == TREES_AVERAGED ? (double)model->tree_count : 1)};
    for (self.walked = model->trees; self.walked < model->trees + model->tree_count; self.walked++)
        for (size_t first = 0; self.walked->split_count > 0 && first < rows; first += WORD_BITS) {
            self.first_variant = first * task->variant_count;
            descend(&self, 0, UINT64_MAX >> (WORD_BITS - size_min(rows - first, WORD_BITS)),
                    (path){0, 0, 1});
        }
}
