/* The gradient of an MLP, and the seams that distributed training and inference use. */
#include "ensembles/dense/backward.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "tests/support/dense_table.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ROWS = 24 };

typedef struct {
    arena memory;
    dense_table table;
    network_shape shape;
    float *parameters;
    network model;
    network_batch batch;
    network_pass pass;
} fixture;

static void set_up(fixture *test, size_t class_count)
{
    *test = (fixture){0};
    test->table = dense_table_create(&test->memory, ROWS, class_count);
    assert_int_equal(network_shape_create(&test->table.posed, &(layer_list){2, {9, 5}}, 3,
                                          &test->memory, &test->shape, NULL),
                     COVEY_OK);
    test->parameters = ARENA_ARRAY(&test->memory, float, test->shape.parameter_count);
    assert_int_equal(network_pass_create(&test->shape, ROWS, &test->memory, &test->pass, NULL),
                     COVEY_OK);
    random_stream random = {class_count};
    for (size_t i = 0; i < test->shape.parameter_count; i++)
        test->parameters[i] = (float)(0.3 * random_normal(&random));
    test->model = (network){&test->shape, test->parameters};
    test->batch = (network_batch){&test->table.shard, test->table.all_rows, ROWS, 0.2F, 5};
}

/* The array starts dirty, since all of it must be written. */
static float *gradient_of(fixture *test, size_t first, size_t count)
{
    float *gradient =
        arena_copy(&test->memory, test->parameters, test->shape.parameter_count, sizeof *gradient);
    network_batch part = test->batch;
    part.rows += first;
    part.count = count;
    network_gradient(&test->model, &part, &test->pass, gradient);
    return gradient;
}

static double loss_with(fixture *test, size_t index, float change)
{
    float original = test->parameters[index];
    test->parameters[index] += change;
    network_forward(&test->model, &test->batch, &test->pass);
    test->parameters[index] = original;
    double total_weight = 0;
    for (size_t r = 0; r < ROWS; r++)
        total_weight += test->table.weights[r];
    return objective_loss(test->shape.goal, test->pass.signals[test->shape.layer_count],
                          test->table.targets, test->table.weights, ROWS) *
           total_weight * (test->shape.goal.classes == 0 ? 0.5 : 1);
}

static void check_group(fixture *test, const float *gradient, parameter_group group)
{
    const float step = 0.004F;
    double largest = 0, worst = 0;
    for (size_t i = test->shape.group_starts[group]; i < test->shape.group_starts[group + 1]; i++) {
        double slope = (loss_with(test, i, step) - loss_with(test, i, -step)) / (2 * step);
        largest = fmax(largest, fabs(slope));
        worst = fmax(worst, fabs(slope - gradient[i]));
        assert_true(isfinite(gradient[i]));
    }
    if (!(largest > 0 && worst < 0.005 * largest))
        fail_msg("group %d errs by %g in %g", group, worst, largest);
}

static void gradients_match_finite_differences(void **state)
{
    (void)state;
    for (size_t class_count = 0; class_count <= 4; class_count += 2) {
        fixture test;
        set_up(&test, class_count);
        const float *gradient = gradient_of(&test, 0, ROWS);
        for (parameter_group group = 0; group < GROUP_COUNT; group++)
            check_group(&test, gradient, group);
        arena_release(&test.memory);
    }
}

static void gradients_of_parts_add_up_even_with_dropout(void **state)
{
    (void)state;
    fixture test;
    set_up(&test, 4);
    const float *whole = gradient_of(&test, 0, ROWS), *none = gradient_of(&test, 0, 0);
    const float *head = gradient_of(&test, 0, 7), *tail = gradient_of(&test, 7, ROWS - 7);
    for (size_t i = 0; i < test.shape.parameter_count; i++) {
        assert_true(fabsf(head[i] + tail[i] - whole[i]) < 1e-5F);
        assert_true(none[i] == 0);
    }
    arena_release(&test.memory);
}

static covey_status multiply_plainly(void *calls_left, const network *model, size_t layer,
                                     const float *inputs, size_t rows, float *outputs,
                                     covey_error *error)
{
    if ((*(size_t *)calls_left)-- == 0)
        return FAIL(error, COVEY_STOPPED, "no calls left");
    const dense_layer *sizes = &model->shape->layers[layer];
    for (size_t cell = 0; cell < rows * sizes->outputs; cell++) {
        const float *weights =
            model->parameters + sizes->weights + cell % sizes->outputs * sizes->inputs;
        outputs[cell] = 0;
        for (size_t i = 0; i < sizes->inputs; i++)
            outputs[cell] += weights[i] * inputs[cell / sizes->outputs * sizes->inputs + i];
    }
    return COVEY_OK;
}

static void another_product_predicts_what_training_saw(void **state)
{
    (void)state;
    fixture test;
    set_up(&test, 4);
    test.batch.dropout = 0;
    network_forward(&test.model, &test.batch, &test.pass);

    float outputs[ROWS * 4];
    size_t calls_left = test.shape.layer_count;
    dense_product plain = {multiply_plainly, &calls_left, ROWS};
    const frame *rows = &test.table.shard.rows;
    assert_int_equal(network_predict(&test.model, &plain, rows, outputs, NULL), COVEY_OK);
    for (size_t i = 0; i < COUNT_OF(outputs); i++)
        assert_true(fabsf(outputs[i] - test.pass.signals[test.shape.layer_count][i]) < 1e-6F);
    assert_int_equal(network_predict(&test.model, &plain, rows, outputs, NULL), COVEY_STOPPED);
    arena_release(&test.memory);
}

/* Byte rows take a short cut if their features are adjacent, and the common way if not. */
static void bytes_predict_as_doubles_do(void **state)
{
    (void)state;
    enum { WIDTH = 5, FEATURES = 3 };
    static const uint32_t positions[][FEATURES] = {{1, 2, 3}, {0, 2, 4}};
    fixture test;
    set_up(&test, 0);
    column columns[FEATURES];
    for (size_t f = 0; f < FEATURES; f++)
        columns[f] = (column){.median = 100 + (double)f, .spread = 40 + (double)f};
    test.table.posed.features = (schema){columns, FEATURES};
    assert_int_equal(network_shape_create(&test.table.posed, &(layer_list){1, {9}}, 2, &test.memory,
                                          &test.shape, NULL),
                     COVEY_OK);
    uint8_t bytes[ROWS * WIDTH];
    double doubles[ROWS * WIDTH];
    for (size_t i = 0; i < COUNT_OF(bytes); i++)
        doubles[i] = bytes[i] = (uint8_t)(i * 37);
    for (size_t p = 0; p < COUNT_OF(positions); p++) {
        frame narrow = {ROWS, WIDTH, FEATURES, positions[p], .type = CELL_U8, .values = bytes};
        frame wide = {ROWS, WIDTH, FEATURES, positions[p], .type = CELL_F64, .values = doubles};
        float found[ROWS], wanted[ROWS];
        assert_int_equal(network_predict(&test.model, &local_product, &narrow, found, NULL),
                         COVEY_OK);
        assert_int_equal(network_predict(&test.model, &local_product, &wide, wanted, NULL),
                         COVEY_OK);
        assert_memory_equal(found, wanted, sizeof found);
        assert_true(found[0] != found[1]);
    }
    arena_release(&test.memory);
}

static void absurd_weights_give_finite_outputs(void **state)
{
    (void)state;
    for (size_t class_count = 0; class_count <= 4; class_count += 2) {
        fixture test;
        set_up(&test, class_count);
        for (size_t i = 0; i < test.shape.parameter_count; i++)
            test.parameters[i] *= 1e38F;
        float outputs[ROWS * 4];
        assert_int_equal(
            network_predict(&test.model, &local_product, &test.table.shard.rows, outputs, NULL),
            COVEY_OK);
        for (size_t i = 0; i < ROWS * test.shape.goal.width; i++)
            assert_true(isfinite(outputs[i]));
        arena_release(&test.memory);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(gradients_of_parts_add_up_even_with_dropout),
        cmocka_unit_test(another_product_predicts_what_training_saw),
        cmocka_unit_test(bytes_predict_as_doubles_do),
        cmocka_unit_test(absurd_weights_give_finite_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
