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

/* A node as one row and a word of background rows meet it. */
typedef struct {
    const column_sources *sources;
    bool row_goes_right;
    uint64_t rights; /* the background rows that go right */
} meeting;

typedef struct {
    const attribution *task;
    const tree *walked;
    size_t first_variant; /* of the background row of bit 0 */
    double scale;
    meeting tops[SMALL_TREE_LEAVES]; /* of the first nodes, which are visited again and again */
} walk;

typedef struct {
    uint32_t from_row, from_background; /* the features that are decided */
    double weight;                      /* a! b! / (a + b)! */
} path;

/* What the leaves below give each feature that is decided above, by its side. */
typedef struct {
    double from_row, from_background;
} credit;

static credit sum_of(credit one, credit other)
{
    return (credit){one.from_row + other.from_row, one.from_background + other.from_background};
}

/* Those of `rows` that go right in that variant. */
static uint64_t going_right(const walk *self, const tree_node *node, uint32_t variant,
                            uint64_t rows)
{
    const attribution *task = self->task;
    const uint8_t *bins =
        frame_feature_bins(&task->variants, node->feature) + self->first_variant + variant;
    uint64_t right = 0;
    for (; rows; rows &= rows - 1) {
        size_t row = (size_t)__builtin_ctzll(rows);
        right |= (uint64_t)rule_goes_right(node->rule, self->walked->sets,
                                           bins[row * task->variant_count])
                 << row;
    }
    return right;
}

static meeting meet(const walk *self, const tree_node *node, uint64_t rows)
{
    const column_sources *sources =
        &self->task->sources[self->task->variants.position[node->feature]];
    return (meeting){sources, going_right(self, node, (1U << sources->count) - 1, 1),
                     going_right(self, node, 0, rows)};
}

static credit descend(const walk *self, uint32_t place, uint64_t rows, path above);

/* Goes on at one place if the feature comes from the row, and at the other if it doesn't. */
static credit decide(const walk *self, uint32_t feature, uint32_t place_with,
                     uint32_t place_without, uint64_t rows, path above)
{
    uint32_t a = above.from_row, b = above.from_background;
    double step = above.weight / (a + b + 1);
    self->task->marks[feature] = FROM_ROW;
    credit with = descend(self, place_with, rows, (path){a + 1, b, step * (a + 1)});
    self->task->marks[feature] = FROM_BACKGROUND;
    credit without = descend(self, place_without, rows, (path){a, b + 1, step * (b + 1)});
    self->task->marks[feature] = UNDECIDED;
    self->task->values[feature] += self->scale * (with.from_row - without.from_background);
    return sum_of(with, without);
}

/* At a cell of several sources, rows whose side depends on those that are undecided decide one. */
static credit pass_generated(const walk *self, uint32_t place, const column_sources *sources,
                             uint64_t rows, path above)
{
    const tree_node *node = &self->walked->nodes[place];
    uint32_t open = 0, taken = 0, undecided = 0;
    for (uint32_t s = 0; s < sources->count; s++) {
        uint8_t mark = self->task->marks[sources->features[s]];
        taken |= (uint32_t)(mark == FROM_ROW) << s;
        open |= (uint32_t)(mark == UNDECIDED) << s;
        undecided = mark == UNDECIDED ? sources->features[s] : undecided;
    }
    uint64_t first = going_right(self, node, taken, rows), torn = 0;
    for (uint32_t subset = open; subset; subset = (subset - 1) & open)
        torn |= first ^ going_right(self, node, taken | subset, rows);
    credit total = torn ? decide(self, undecided, place, place, torn, above) : (credit){0};
    for (size_t side = 0; side < 2; side++) {
        uint64_t settled = rows & ~torn & (side ? first : ~first);
        if (settled)
            total = sum_of(total, descend(self, node->children[side], settled, above));
    }
    return total;
}

/* The loop follows the row itself, with the background rows that go its way. */
static credit descend(const walk *self, uint32_t place, uint64_t rows, path above)
{
    credit total = {0};
    while (place < LEAF_MARK) {
        const tree_node *node = &self->walked->nodes[place];
        meeting met = place < COUNT_OF(self->tops) ? self->tops[place] : meet(self, node, rows);
        if (met.sources->count > 1)
            return sum_of(total, pass_generated(self, place, met.sources, rows, above));
        uint32_t feature = met.sources->features[0], other = node->children[!met.row_goes_right];
        uint8_t mark = self->task->marks[feature];
        uint64_t apart =
            mark == FROM_ROW ? 0 : rows & (met.row_goes_right ? ~met.rights : met.rights);
        place = node->children[met.row_goes_right];
        if (!apart)
            continue;
        total = sum_of(total, mark == UNDECIDED ? decide(self, feature, place, other, apart, above)
                                                : descend(self, other, apart, above));
        if (!(rows &= ~apart))
            return total;
    }
    double worth =
        above.weight * self->walked->values[place - LEAF_MARK] * __builtin_popcountll(rows);
    return sum_of(total, (credit){worth / (double)size_max(above.from_row, 1),
                                  worth / (double)size_max(above.from_background, 1)});
}

void tree_model_attribute(const void *prepared, const attribution *task)
{
    const tree_model *model = prepared;
    size_t count = task->variants.rows / task->variant_count;
    walk self = {.task = task, .scale = task->scale};
    if (model->combination == TREES_AVERAGED)
        self.scale /= (double)model->tree_count;
    for (self.walked = model->trees; self.walked < model->trees + model->tree_count; self.walked++)
        for (size_t first = 0; self.walked->split_count > 0 && first < count; first += WORD_BITS) {
            uint64_t rows = UINT64_MAX >> (WORD_BITS - size_min(count - first, WORD_BITS));
            self.first_variant = first * task->variant_count;
            for (size_t i = 0; i < size_min(self.walked->split_count, COUNT_OF(self.tops)); i++)
                self.tops[i] = meet(&self, &self.walked->nodes[i], rows);
            descend(&self, 0, rows, (path){0, 0, 1});
        }
}
