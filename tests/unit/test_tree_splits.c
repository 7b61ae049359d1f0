/* Every split and leaf of fitted trees, against a search of all splits by brute force. */
#include "src/base/sizes.h"
#include "tests/support/tree_trial.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROWS = 240, WIDTH_LIMIT = 4, SEEDS = 8 };

/* Both methods maximise the sum, over children and outputs, of amount^2 / (mass + l2). */
typedef struct {
    const tree_trial *trial;
    size_t width, min_leaf;
    double l2, rate;
    double amounts[ROWS][WIDTH_LIMIT], masses[ROWS];
    size_t leaves[ROWS];
} reference;

typedef struct {
    double amounts[WIDTH_LIMIT], mass;
    size_t rows;
} row_sums;

static void add_row(const reference *truth, size_t row, row_sums *sums)
{
    for (size_t k = 0; k < truth->width; k++)
        sums->amounts[k] += truth->amounts[row][k];
    sums->mass += truth->masses[row];
    sums->rows++;
}

static double merit(const reference *truth, const row_sums *sums)
{
    double sum = 0;
    for (size_t k = 0; k < truth->width; k++)
        sum += sums->amounts[k] * sums->amounts[k];
    return sum / (sums->mass + truth->l2);
}

static double gain_of(const reference *truth, size_t leaf, size_t feature, const bin_set *right)
{
    const uint8_t *bins = frame_feature_bins(&truth->trial->request.shard.rows, feature);
    row_sums sides[2] = {0};
    row_sums whole = {0};
    for (size_t row = 0; row < ROWS; row++) {
        if (truth->leaves[row] == leaf) {
            add_row(truth, row, &sides[bin_set_has(right, bins[row])]);
            add_row(truth, row, &whole);
        }
    }
    if (size_min(sides[0].rows, sides[1].rows) < truth->min_leaf)
        return 0;
    return merit(truth, &sides[0]) + merit(truth, &sides[1]) - merit(truth, &whole);
}

/* Every subset of a category's bins, or every threshold with missing cells on either side. */
static double highest_gain(const reference *truth, size_t leaf, size_t feature)
{
    const column *described = &truth->trial->posed.features.columns[feature];
    size_t bin_count = column_bin_count(described);
    bool by_subset = described->kind == COLUMN_CATEGORY;
    double highest = 0;
    for (size_t way = 0; way < (by_subset ? (size_t)1 << bin_count : 2 * bin_count); way++) {
        bin_set right = {0};
        for (size_t bin = 0; bin < bin_count; bin++)
            bin_set_put(&right, (uint8_t)bin,
                        by_subset || bin == MISSING_BIN ? (way >> bin) & 1 : bin > way / 2);
        highest = fmax(highest, gain_of(truth, leaf, feature, &right));
    }
    return highest;
}

static void check_split(reference *truth, const tree *checked, size_t index, bool best_first)
{
    tree_split split = checked->splits[index];
    bin_set right = {0};
    for (size_t bin = 0; bin < BIN_LIMIT; bin++)
        bin_set_put(&right, (uint8_t)bin, rule_goes_right(split.rule, checked->sets, (uint8_t)bin));
    double gain = gain_of(truth, split.leaf, split.feature, &right);
    assert_true(gain > 0);

    /* Ordering a category's levels is only sure to find the best subset without these. */
    bool subsets_are_exact = truth->width == 1 && truth->min_leaf == 1 && truth->l2 == 0;
    for (size_t leaf = 0; leaf <= index; leaf++)
        for (size_t f = 0; f < truth->trial->posed.features.count; f++)
            if ((best_first || leaf == split.leaf) && (f != 1 || subsets_are_exact))
                assert_true(highest_gain(truth, leaf, f) <= gain * (1 + 1e-4));

    const uint8_t *bins = frame_feature_bins(&truth->trial->request.shard.rows, split.feature);
    for (size_t row = 0; row < ROWS; row++)
        if (truth->leaves[row] == split.leaf && bin_set_has(&right, bins[row]))
            truth->leaves[row] = index + 1;
}

static double leaf_value(const reference *truth, size_t leaf, size_t output)
{
    row_sums sums = {0};
    for (size_t row = 0; row < ROWS; row++)
        if (truth->leaves[row] == leaf)
            add_row(truth, row, &sums);
    return truth->rate * sums.amounts[output] / (sums.mass + truth->l2);
}

static void check_decision_tree(size_t class_count, size_t min_leaf, uint64_t seed)
{
    tree_trial trial;
    tree_trial_make(&trial, ROWS, 4, class_count, seed);
    objective goal = trial.posed.goal;
    trial_fit fit =
        tree_trial_fit(&trial, arena_printf(&trial.memory, "tree:depth=3,min_leaf=%zu", min_leaf));
    reference truth = {.trial = &trial, .width = goal.width, .min_leaf = min_leaf, .rate = 1};
    for (size_t row = 0; row < ROWS; row++) {
        truth.masses[row] = trial.weights[row];
        for (size_t k = 0; k < goal.width; k++)
            truth.amounts[row][k] =
                truth.masses[row] * objective_ideal(goal, trial.targets[row], k);
    }
    const tree *checked = &fit.model->trees[0];
    assert_in_range(checked->split_count, 3, 7);
    for (size_t i = 0; i < checked->split_count; i++)
        check_split(&truth, checked, i, false);
    for (size_t i = 0; i < ROWS * goal.width; i++)
        assert_float_equal(fit.outputs[i],
                           leaf_value(&truth, truth.leaves[i / goal.width], i % goal.width), 1e-5);
    arena_release(&trial.memory);
}

static void decision_trees_take_the_best_splits(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        for (size_t class_count = 0; class_count <= WIDTH_LIMIT; class_count += 2)
            check_decision_tree(class_count, seed % 2 ? 15 : 1, seed);
}

/* Checks the last tree of the second round, whose rows start from different scores. */
static void check_boosted_tree(size_t class_count, double l2, uint64_t seed)
{
    tree_trial trial;
    tree_trial_make(&trial, ROWS, 4, class_count, seed);
    objective goal = trial.posed.goal;
    const char *base = arena_printf(
        &trial.memory,
        "gbt:leaves=5,rate=0.5,min_leaf=1,min_level=1,category_l2=0,category_smoothing=0,l2=%g",
        l2);
    trial_fit before = tree_trial_fit(&trial, arena_printf(&trial.memory, "%s,trees=1", base));
    trial_fit after = tree_trial_fit(&trial, arena_printf(&trial.memory, "%s,trees=2", base));

    size_t k = goal.width - 1;
    double damping = k > 0 ? (double)goal.width / (double)k : 1;
    reference truth = {.trial = &trial, .width = 1, .min_leaf = 1, .l2 = l2, .rate = 0.5};
    for (size_t row = 0; row < ROWS; row++) {
        double p = before.outputs[row * goal.width + k];
        double weight = trial.weights[row];
        truth.amounts[row][0] = weight * (objective_ideal(goal, trial.targets[row], k) - p);
        truth.masses[row] = weight * (class_count ? damping * p * (1 - p) : 1);
    }
    const tree *checked = &after.model->trees[after.model->tree_count - 1];
    assert_int_equal(checked->split_count, 4);
    for (size_t i = 0; i < checked->split_count; i++)
        check_split(&truth, checked, i, true);
    for (size_t leaf = 0; leaf < checked->value_count; leaf++)
        assert_float_equal(checked->values[leaf], leaf_value(&truth, leaf, 0), 1e-4);
    arena_release(&trial.memory);
}

static void boosted_trees_take_the_best_splits_first(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        for (size_t class_count = 0; class_count <= WIDTH_LIMIT; class_count += 2)
            check_boosted_tree(class_count, seed % 2 ? 3 : 0, seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decision_trees_take_the_best_splits),
        cmocka_unit_test(boosted_trees_take_the_best_splits_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
