/* What learner.h promises, for each kind of tree learner. */
#include "ensembles/spec.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "tests/support/tree_trial.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const char *const members[] = {
    "tree",
    "forest:trees=9",
    "extra:trees=9,rows=0.8",
    "gbt:trees=20,rate=0.3,min_leaf=5",
    "gbt:trees=30,rate=0.3,min_leaf=1,rows=0.7,columns=0.6,random=1,l2=0,min_level=1",
};

static const size_t class_counts[] = {0, 2, 4};

typedef void trial_check(tree_trial *trial, const char *member);

static void check_each(size_t rows, trial_check *check)
{
    for (size_t m = 0; m < COUNT_OF(members); m++) {
        for (size_t c = 0; c < COUNT_OF(class_counts); c++) {
            tree_trial trial;
            tree_trial_make(&trial, rows, 5, class_counts[c], 10 * m + c);
            check(&trial, members[m]);
            arena_release(&trial.memory);
        }
    }
}

static void assert_same_model(trial_fit a, trial_fit b)
{
    assert_int_equal(a.bytes.left, b.bytes.left);
    assert_memory_equal(a.bytes.next, b.bytes.next, a.bytes.left);
    assert_memory_equal(a.importance, b.importance, 3 * sizeof(double));
}

static void assert_sound_outputs(const tree_trial *trial, const float *outputs)
{
    objective goal = trial->posed.goal;
    for (size_t i = 0; i < trial->request.shard.rows.rows * goal.width; i++)
        assert_true(goal.classes == 0 ? isfinite(outputs[i]) : outputs[i] >= 0 && outputs[i] <= 1);
}

static double squared_error(const tree_trial *trial, const float *outputs, size_t first)
{
    objective goal = trial->posed.goal;
    double sum = 0;
    for (size_t row = first; row < trial->request.shard.rows.rows; row++)
        for (size_t k = 0; k < goal.width; k++)
            sum += pow(
                outputs[row * goal.width + k] - objective_ideal(goal, trial->targets[row], k), 2);
    return sum;
}

static void check_learning(tree_trial *trial, const char *member)
{
    size_t seen = trial->request.chosen_count = 1500;
    trial_fit fit = tree_trial_fit(trial, member);
    trial_fit constant = tree_trial_fit(trial, "tree:min_leaf=10000");
    assert_true(squared_error(trial, fit.outputs, seen) <
                0.5 * squared_error(trial, constant.outputs, seen));
    assert_true(fit.importance[0] + fit.importance[1] + fit.importance[2] >
                4 * (fit.importance[3] + fit.importance[4]));
}

static void learns_what_holds_for_unseen_rows(void **state)
{
    (void)state;
    check_each(2000, check_learning);
}

static void check_threads(tree_trial *trial, const char *member)
{
    trial->request.threads = 1;
    trial_fit alone = tree_trial_fit(trial, member);
    for (trial->request.threads = 2; trial->request.threads <= 3; trial->request.threads++)
        assert_same_model(alone, tree_trial_fit(trial, member));
}

static void threads_change_nothing(void **state)
{
    (void)state;
    check_each(300, check_threads);

    /* Tall enough to share out rows, and wide enough for several blocks of features. */
    const size_t shapes[][2] = {{100000, 4}, {3000, 70}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        tree_trial trial;
        tree_trial_make(&trial, shapes[i][0], shapes[i][1], 2, i);
        check_threads(&trial, "gbt:trees=3");
        arena_release(&trial.memory);
    }
}

static void check_rows_not_chosen(tree_trial *trial, const char *member)
{
    const frame *cells = &trial->request.shard.rows;
    trial->request.chosen_count = cells->rows / 2;
    for (uint32_t i = 0; i < cells->rows / 2; i++)
        trial->chosen[i] = 2 * i;
    trial_fit before = tree_trial_fit(trial, member);
    for (size_t row = 1; row < cells->rows; row += 2) {
        trial->targets[row] = trial->posed.goal.classes == 0 ? 1e6F : 0;
        trial->weights[row] = 1000;
        for (size_t c = 0; c < cells->width; c++) {
            ((uint8_t *)cells->row_bins)[row * cells->width + c] = MISSING_BIN;
            ((uint8_t *)frame_feature_bins(cells, c))[row] = MISSING_BIN;
        }
    }
    assert_same_model(before, tree_trial_fit(trial, member));
}

static void rows_not_chosen_have_no_effect(void **state)
{
    (void)state;
    check_each(400, check_rows_not_chosen);
}

static void check_absent_class(tree_trial *trial, const char *member)
{
    objective goal = trial->posed.goal;
    if (goal.classes == 0)
        return;
    size_t rows = trial->request.shard.rows.rows;
    for (size_t row = 0; row < rows; row++)
        trial->targets[row] = trial->targets[row] == 1 ? 0 : trial->targets[row];
    trial_fit fit = tree_trial_fit(trial, member);
    assert_sound_outputs(trial, fit.outputs);
    for (size_t row = 0; row < rows; row++)
        assert_true(fit.outputs[row * goal.width + (goal.width > 1)] < 0.02);
}

static void a_class_without_rows_is_improbable(void **state)
{
    (void)state;
    check_each(300, check_absent_class);
}

static void check_soundness(tree_trial *trial, const char *member)
{
    assert_sound_outputs(trial, tree_trial_fit(trial, member).outputs);
}

static void check_lopsided_weights(tree_trial *trial, const char *member)
{
    size_t rows = trial->request.chosen_count;
    for (size_t row = 0; row < rows; row++)
        trial->weights[row] = row % 50 ? 1e-30F : 50;
    check_soundness(trial, member);
}

static void check_no_features(tree_trial *trial, const char *member)
{
    trial->posed.features.count = trial->request.shard.rows.feature_count = 0;
    check_soundness(trial, member);
}

static void degenerate_tables_work(void **state)
{
    (void)state;
    for (size_t rows = 1; rows <= 3; rows++)
        check_each(rows, check_soundness);
    check_each(200, check_lopsided_weights);
    check_each(50, check_no_features);
}

static void check_damage(tree_trial *trial, const char *member)
{
    cursor whole = tree_trial_fit(trial, member).bytes;
    const frame *rows = &trial->request.shard.rows;
    float *outputs = ARENA_ARRAY(&trial->memory, float, rows->rows * trial->posed.goal.width);
    random_stream stream = {whole.left};
    size_t refused = 0;
    for (size_t attempt = 0; attempt < 150; attempt++) {
        arena memory = {0};
        const void *model;
        cursor cut = {.next = whole.next, .left = random_below(&stream, whole.left)};
        assert_int_equal(tree_model_load(&trial->posed, cut, &memory, &model), COVEY_BAD_INPUT);

        uint8_t *bytes = arena_copy(&memory, whole.next, whole.left, 1);
        bytes[random_below(&stream, whole.left)] = (uint8_t)random_next(&stream);
        cursor damaged = {.next = bytes, .left = whole.left};
        if (tree_model_load(&trial->posed, damaged, &memory, &model) == COVEY_OK) {
            assert_int_equal(tree_model_predict(model, rows, outputs, NULL), COVEY_OK);
            assert_sound_outputs(trial, outputs);
        } else {
            refused++;
        }
        arena_release(&memory);
    }
    assert_true(refused > 30);
}

static void damaged_bytes_are_refused_or_harmless(void **state)
{
    (void)state;
    check_each(40, check_damage);
}

static void check_cancellation(tree_trial *trial, const char *member)
{
    member_spec spec;
    assert_int_equal(spec_parse(member, &spec, NULL), COVEY_OK);
    task_control control = {.cancelled = true};
    trial->request.settings = spec.settings;
    trial->request.control = &control;
    trial->request.threads = 2;
    buffer fitted = {0};
    double importance[5] = {0};
    fit_result result = {&fitted, importance, 0};
    assert_int_equal(spec.kind->fit(&trial->request, &result, NULL), COVEY_STOPPED);
    assert_in_range(control.steps, 1, trial->request.threads);
    buffer_release(&fitted);
}

static void cancelling_stops_after_one_step(void **state)
{
    (void)state;
    check_each(100, check_cancellation);
}

static void early_stopping_keeps_the_best_round(void **state)
{
    (void)state;
    tree_trial trial;
    tree_trial_make(&trial, 600, 5, 2, 3);
    trial.request.chosen_count = 300;
    labelled_frame held_out = {frame_slice(&trial.request.shard.rows, 300, 300),
                               trial.targets + 300, trial.weights + 300};
    trial.request.held_out = &held_out;
    const char *base = "gbt:rate=0.5,min_leaf=2";
    trial_fit stopped = tree_trial_fit(&trial, arena_printf(&trial.memory, "%s,patience=5", base));
    assert_in_range(stopped.rounds, 6, 100);

    trial_fit best = stopped;
    double best_loss = INFINITY;
    for (uint32_t trees = 1; trees <= stopped.rounds; trees++) {
        trial_fit fit = tree_trial_fit(
            &trial, arena_printf(&trial.memory, "%s,patience=0,trees=%u", base, trees));
        double loss = objective_loss(trial.posed.goal, fit.outputs + 300, held_out.targets,
                                     held_out.weights, 300);
        if (loss < best_loss) {
            best_loss = loss;
            best = fit;
        }
    }
    assert_int_equal(best.rounds, stopped.rounds - 5);
    assert_same_model(best, stopped);
    arena_release(&trial.memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(learns_what_holds_for_unseen_rows),
        cmocka_unit_test(threads_change_nothing),
        cmocka_unit_test(rows_not_chosen_have_no_effect),
        cmocka_unit_test(a_class_without_rows_is_improbable),
        cmocka_unit_test(degenerate_tables_work),
        cmocka_unit_test(damaged_bytes_are_refused_or_harmless),
        cmocka_unit_test(cancelling_stops_after_one_step),
        cmocka_unit_test(early_stopping_keeps_the_best_round),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
