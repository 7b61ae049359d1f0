#include "ensembles/folds.h"
#include "src/base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { ROWS = 1000, CLASSES = 3 };

static float targets[ROWS], weights[ROWS];
static uint64_t units[ROWS];

/* Sorted by class, with a rare class last, and with every seventh row skipped. */
static shard_labels make_labels(size_t rows, size_t group_size, uint64_t seed)
{
    shard_labels labels = {rows, 0, targets, weights, units};
    for (size_t row = 0; row < rows; row++) {
        targets[row] = (float)((row >= 700) + (row >= 990));
        weights[row] = (float)(row % 7 != 6);
        units[row] = random_derive(seed, row / group_size);
        labels.usable_rows += weights[row] > 0;
    }
    return labels;
}

static fold_plan assign(const shard_labels *labels, size_t wanted, arena *memory)
{
    fold_plan plan;
    assert_int_equal(folds_assign(labels, objective_for(CLASSES), wanted, memory, &plan, NULL),
                     COVEY_OK);
    return plan;
}

static fold_rows split(const fold_plan *plan, const shard_labels *labels, size_t fold,
                       arena *memory)
{
    fold_rows rows;
    assert_int_equal(folds_split(plan, labels, fold, memory, &rows, NULL), COVEY_OK);
    assert_int_equal(rows.training_count + rows.held_out_count, labels->usable_rows);
    return rows;
}

static void each_usable_row_is_held_out_once_and_classes_are_even(void **state)
{
    (void)state;
    arena memory = {0};
    shard_labels labels = make_labels(ROWS, 1, 1);
    for (size_t wanted = 2; wanted <= 9; wanted++) {
        fold_plan plan = assign(&labels, wanted, &memory);
        assert_int_equal(plan.count, wanted);
        size_t held[ROWS] = {0}, trained[ROWS] = {0}, totals[CLASSES] = {0};
        for (size_t row = 0; row < ROWS; row++)
            totals[(size_t)targets[row]] += weights[row] > 0;
        for (size_t fold = 0; fold < wanted; fold++) {
            fold_rows rows = split(&plan, &labels, fold, &memory);
            size_t counts[CLASSES] = {0};
            for (size_t i = 0; i < rows.training_count; i++)
                trained[rows.training[i]]++;
            for (size_t i = 0; i < rows.held_out_count; i++) {
                held[rows.held_out[i]]++;
                counts[(size_t)targets[rows.held_out[i]]]++;
            }
            for (size_t k = 0; k < CLASSES; k++)
                assert_in_range(counts[k], totals[k] / wanted, totals[k] / wanted + 1);
        }
        for (size_t row = 0; row < ROWS; row++) {
            assert_int_equal(held[row], weights[row] > 0);
            assert_int_equal(trained[row], held[row] * (wanted - 1));
        }
    }
    arena_release(&memory);
}

static void groups_stay_together(void **state)
{
    (void)state;
    arena memory = {0};
    shard_labels labels = make_labels(ROWS, 30, 1);
    fold_plan plan = assign(&labels, 5, &memory);
    for (size_t a = 0; a < ROWS; a++)
        for (size_t b = 0; b < a; b++)
            if (units[a] == units[b] && weights[a] > 0 && weights[b] > 0)
                assert_int_equal(plan.fold[a], plan.fold[b]);
    for (size_t fold = 0; fold < 5; fold++)
        assert_in_range(split(&plan, &labels, fold, &memory).held_out_count,
                        labels.usable_rows / 5 - 30, labels.usable_rows / 5 + 30);
    arena_release(&memory);
}

static void folds_follow_the_seed(void **state)
{
    (void)state;
    arena memory = {0};
    fold_plan plans[3];
    for (size_t i = 0; i < 3; i++) {
        shard_labels labels = make_labels(ROWS, 1, i / 2);
        plans[i] = assign(&labels, 5, &memory);
    }
    assert_memory_equal(plans[0].fold, plans[1].fold, ROWS * sizeof(uint16_t));
    assert_memory_not_equal(plans[0].fold, plans[2].fold, ROWS * sizeof(uint16_t));
    arena_release(&memory);
}

static void few_units_give_fewer_folds(void **state)
{
    (void)state;
    arena memory = {0};
    shard_labels labels = make_labels(3, 1, 1);
    fold_plan plan = assign(&labels, 5, &memory);
    assert_int_equal(plan.count, 3);
    for (size_t fold = 0; fold < 3; fold++)
        assert_int_equal(split(&plan, &labels, fold, &memory).held_out_count, 1);
    plan = assign(&labels, 1, &memory);
    assert_int_equal(split(&plan, &labels, 0, &memory).held_out_count, 0);

    labels = make_labels(ROWS, ROWS, 1);
    plan = assign(&labels, 5, &memory);
    assert_int_equal(plan.count, 1);
    assert_int_equal(split(&plan, &labels, 0, &memory).held_out_count, 0);
    arena_release(&memory);
}

static void the_hold_out_is_a_tenth_up_to_its_cap(void **state)
{
    (void)state;
    arena memory = {0};
    shard_labels labels = make_labels(ROWS, 1, 1);
    fold_plan plan;
    training_design design = {.rows = 5 * ROWS};
    assert_int_equal(folds_around_hold_out(&design, &labels, &memory, &plan, NULL), COVEY_OK);
    assert_in_range(split(&plan, &labels, 0, &memory).held_out_count, 60, 112);
    design.rows = 100 * HOLD_OUT_ROWS;
    assert_int_equal(folds_around_hold_out(&design, &labels, &memory, &plan, NULL), COVEY_OK);
    assert_in_range(split(&plan, &labels, 0, &memory).held_out_count, 1, 18);
    arena_release(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_usable_row_is_held_out_once_and_classes_are_even),
        cmocka_unit_test(groups_stay_together),
        cmocka_unit_test(folds_follow_the_seed),
        cmocka_unit_test(few_units_give_fewer_folds),
        cmocka_unit_test(the_hold_out_is_a_tenth_up_to_its_cap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
