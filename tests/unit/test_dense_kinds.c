/* What learner.h promises, for "mlp" and "linear" on every task. */
#include "ensembles/dense/epochs.h"
#include "ensembles/dense/linear.h"
#include "src/base/sizes.h"
#include "tests/support/dense_table.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ROWS = 900, LEARNED_ROWS = 600, MOST_CLASSES = 4 };

typedef struct {
    arena memory;
    dense_table table;
    const learner_kind *kind;
    mlp_settings network;
    labelled_frame held_out;
    fit_request request;

    buffer fitted;
    double importance[DENSE_TABLE_WIDTH];
    uint32_t rounds;
    const void *model;
    float outputs[ROWS * MOST_CLASSES];
} trial;

static void run_trial(const learner_kind *kind, size_t class_count, void (*check)(trial *))
{
    trial test = {.kind = kind,
                  .network = *(const mlp_settings *)learner_kind_named("mlp")->defaults};
    test.network.hidden = (layer_list){2, {24, 16}};
    test.network.epochs = 3;
    test.network.embed = 2;
    test.table = dense_table_create(&test.memory, ROWS, class_count);
    test.held_out =
        (labelled_frame){frame_slice(&test.table.shard.rows, LEARNED_ROWS, ROWS - LEARNED_ROWS),
                         test.table.targets + LEARNED_ROWS, test.table.weights + LEARNED_ROWS};
    test.request = (fit_request){.posed = &test.table.posed,
                                 .settings = kind == learner_kind_named("mlp") ? &test.network
                                                                               : kind->defaults,
                                 .seed = 1,
                                 .shard = test.table.shard,
                                 .chosen = test.table.all_rows,
                                 .chosen_count = LEARNED_ROWS,
                                 .threads = 1};
    check(&test);
    buffer_release(&test.fitted);
    arena_release(&test.memory);
}

static void for_every_kind_and_task(void (*check)(trial *))
{
    for (size_t class_count = 0; class_count <= MOST_CLASSES; class_count += 2) {
        run_trial(learner_kind_named("mlp"), class_count, check);
        run_trial(learner_kind_named("linear"), class_count, check);
    }
}

static covey_status load(trial *test)
{
    return test->kind->load(&test->table.posed, cursor_over(&test->fitted), &test->memory,
                            &test->model);
}

static void predict(trial *test)
{
    assert_int_equal(test->kind->predict(test->model, &test->table.shard.rows, test->outputs, NULL),
                     COVEY_OK);
    for (size_t i = 0; i < COUNT_OF(test->outputs); i++)
        assert_true(isfinite(test->outputs[i]));
}

/* Fits, loads and predicts. Returns the loss on the rows after the learned ones. */
static double learn(trial *test)
{
    buffer_release(&test->fitted);
    memset(test->importance, 0, sizeof test->importance);
    fit_result result = {&test->fitted, test->importance, 0};
    assert_int_equal(test->kind->fit(&test->request, &result, NULL), COVEY_OK);
    test->rounds = result.rounds;
    for (size_t f = 0; f < DENSE_TABLE_WIDTH; f++)
        assert_true(test->importance[f] >= 0 && isfinite(test->importance[f]));
    assert_int_equal(load(test), COVEY_OK);
    predict(test);
    objective goal = test->table.posed.goal;
    return objective_loss(goal, test->outputs + LEARNED_ROWS * goal.width, test->held_out.targets,
                          test->held_out.weights, test->held_out.rows.rows);
}

/* Without the Unix times, which one float can't tell apart, the squared error would be 0.12. */
static void check_learning(trial *test)
{
    size_t classes = test->table.posed.goal.classes;
    test->network.epochs = 25;
    double loss = learn(test);
    if (loss > (classes == 0 ? 0.03 : classes == 2 ? 0.25 : 0.6))
        fail_msg("%s has a loss of %g", test->kind->name, loss);
    for (size_t f = 0; f < IDLE_NUMBER; f++) {
        assert_true(test->importance[f] <= test->importance[STRONG_NUMBER]);
        assert_true(test->importance[f] > test->importance[IDLE_NUMBER]);
    }
    fit_cost cost =
        test->kind->cost(test->request.settings,
                         &(fit_shape){&test->table.posed, ROWS, LEARNED_ROWS, .held_out_rows = 0});
    assert_true(test->rounds == cost.rounds || (cost.may_stop_early && test->rounds < cost.rounds));
    assert_true(cost.peak_bytes > (double)test->fitted.size);
}

static void models_learn_and_rank_the_features(void **state)
{
    (void)state;
    for_every_kind_and_task(check_learning);
}

static void check_other_rows(trial *test)
{
    test->request.chosen_count = ROWS / 2;
    for (uint32_t i = 0; i < ROWS / 2; i++)
        test->table.all_rows[i] = 2 * i + 1;
    learn(test);
    buffer before = buffer_take(&test->fitted);
    for (size_t r = 0; r < ROWS; r += 2) {
        memset(test->table.cells + r * DENSE_TABLE_WIDTH, 0, DENSE_TABLE_WIDTH * sizeof(double));
        test->table.targets[r] = 1;
        test->table.weights[r] = 9;
    }
    learn(test);
    assert_int_equal(before.size, test->fitted.size);
    assert_memory_equal(before.data, test->fitted.data, before.size);
    buffer_release(&before);
}

static void rows_not_chosen_have_no_effect(void **state)
{
    (void)state;
    for_every_kind_and_task(check_other_rows);
}

static void check_single_target(trial *test)
{
    for (size_t r = 0; r < ROWS; r++)
        test->table.targets[r] = 1;
    assert_true(learn(test) < 0.01);
}

static void classes_without_rows_become_unlikely(void **state)
{
    (void)state;
    for_every_kind_and_task(check_single_target);
}

static void check_few_rows(trial *test)
{
    test->request.held_out = &test->held_out;
    for (test->request.chosen_count = 1; test->request.chosen_count <= 3;
         test->request.chosen_count++)
        assert_true(isfinite(learn(test)));
}

static void one_to_three_rows_suffice(void **state)
{
    (void)state;
    for_every_kind_and_task(check_few_rows);
}

static void check_extreme_cells(trial *test)
{
    static const double extremes[] = {INFINITY, -INFINITY, 3e38, -1.7e308, NAN, 5e-324};
    double ordinary = learn(test);
    for (size_t r = 0; r < COUNT_OF(extremes); r++) {
        double *cells = test->table.cells + r * DENSE_TABLE_WIDTH;
        cells[IDLE_NUMBER] = cells[GAPPY_NUMBER] = extremes[r];
        cells[FEW_LEVELS] = cells[MANY_LEVELS] = r % 2 ? UNSEEN_LEVEL : NAN;
    }
    predict(test);
    assert_true(learn(test) < ordinary + 0.2);
}

static void extreme_cells_do_no_harm(void **state)
{
    (void)state;
    for_every_kind_and_task(check_extreme_cells);
}

static void check_slices(trial *test)
{
    learn(test);
    size_t width = test->table.posed.goal.width;
    float sliced[512 * MOST_CLASSES];
    for (size_t first = 0; first < ROWS; first += 256) {
        frame slice = frame_slice(&test->table.shard.rows, first, size_min(ROWS - first, 512));
        assert_int_equal(test->kind->predict(test->model, &slice, sliced, NULL), COVEY_OK);
        assert_memory_equal(sliced, test->outputs + first * width,
                            slice.rows * width * sizeof *sliced);
    }
    frame none = frame_slice(&test->table.shard.rows, 0, 0);
    assert_int_equal(test->kind->predict(test->model, &none, sliced, NULL), COVEY_OK);
}

static void predictions_are_the_same_in_slices(void **state)
{
    (void)state;
    for_every_kind_and_task(check_slices);
}

static void check_damage(trial *test)
{
    learn(test);
    size_t size = test->fitted.size, header = test->kind == learner_kind_named("mlp") ? 20 : 8;
    for (test->fitted.size = 0; test->fitted.size < size; test->fitted.size++)
        assert_int_equal(load(test), COVEY_BAD_INPUT);
    for (size_t bit = 0; bit < 8 * header; bit++) {
        test->fitted.data[bit / 8] ^= 1U << bit % 8;
        assert_int_equal(load(test), COVEY_BAD_INPUT);
        test->fitted.data[bit / 8] ^= 1U << bit % 8;
    }
    buffer_put_u64(&test->fitted, 0);
    assert_int_equal(load(test), COVEY_BAD_INPUT);
    test->fitted.size = size;
    assert_int_equal(load(test), COVEY_OK);
    memset(test->fitted.data + size - 4, 0xff, 4); /* a NaN of either width */
    assert_int_equal(load(test), COVEY_BAD_INPUT);
}

static void damaged_bytes_are_refused(void **state)
{
    (void)state;
    for_every_kind_and_task(check_damage);
}

static void check_cancellation(trial *test)
{
    task_control control = {.cancelled = true};
    test->request.control = &control;
    fit_result result = {&test->fitted, test->importance, 0};
    assert_int_equal(test->kind->fit(&test->request, &result, NULL), COVEY_STOPPED);
    assert_in_range(control.steps, 0, 1);
}

static void a_cancelled_fit_stops_at_once(void **state)
{
    (void)state;
    for_every_kind_and_task(check_cancellation);
}

/* With the held-out classes swapped, every epoch of learning does harm. */
static void check_early_stopping(trial *test)
{
    for (size_t r = LEARNED_ROWS; r < ROWS; r++)
        test->table.targets[r] = 1 - test->table.targets[r];
    test->request.held_out = &test->held_out;
    test->network.epochs = 20;
    test->network.patience = 0;
    double last = learn(test);
    assert_int_equal(test->rounds, 20);
    test->network.patience = 4;
    double best = learn(test);
    assert_int_equal(test->rounds, 5);
    assert_true(last > 2 * best);
}

static void the_best_epoch_is_kept(void **state)
{
    (void)state;
    run_trial(learner_kind_named("mlp"), 2, check_early_stopping);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(models_learn_and_rank_the_features),
        cmocka_unit_test(rows_not_chosen_have_no_effect),
        cmocka_unit_test(classes_without_rows_become_unlikely),
        cmocka_unit_test(one_to_three_rows_suffice),
        cmocka_unit_test(extreme_cells_do_no_harm),
        cmocka_unit_test(predictions_are_the_same_in_slices),
        cmocka_unit_test(damaged_bytes_are_refused),
        cmocka_unit_test(a_cancelled_fit_stops_at_once),
        cmocka_unit_test(the_best_epoch_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
