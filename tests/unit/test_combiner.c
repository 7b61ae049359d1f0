#include "ensembles/combiner.h"
#include "src/base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { ROWS = 4000, MEMBERS = 60 };

static float targets[ROWS], weights[ROWS], outputs[MEMBERS][ROWS * 3];

static combination combine(size_t class_count, size_t rows, size_t members, arena *memory)
{
    const float *columns[MEMBERS];
    for (size_t member = 0; member < MEMBERS; member++)
        columns[member] = outputs[member];
    held_out_predictions held_out = {
        objective_for(class_count), rows, targets, weights, members, columns, NULL};
    combination combined;
    assert_int_equal(combine_members(&held_out, memory, &combined, NULL), COVEY_OK);
    double total = 0;
    for (size_t member = 0; member < members; member++)
        total += combined.weights[member];
    assert_true(fabs(total - 1) < 1e-12);
    return combined;
}

static void make_noisy_members(const double *deviations, size_t members)
{
    random_stream random = {2};
    for (size_t row = 0; row < ROWS; row++) {
        targets[row] = (float)random_normal(&random);
        weights[row] = 1;
        for (size_t member = 0; member < members; member++)
            outputs[member][row] = targets[row] + (float)((deviations ? deviations[member] : 1) *
                                                          random_normal(&random));
    }
}

static void independent_errors_get_inverse_variance_weights(void **state)
{
    (void)state;
    arena memory = {0};
    make_noisy_members((double[]){1, 2, 1000}, 3);
    combination combined = combine(0, ROWS, 3, &memory);
    assert_float_equal(combined.weights[0], 0.8, 0.03);
    assert_true(combined.weights[2] == 0);
    assert_float_equal(combined.losses[1], 4, 0.3);
    assert_float_equal(combined.loss, 0.8, 0.06);
    assert_true(combined.temperature == 1);
    arena_release(&memory);
}

static void rows_without_weight_are_not_read(void **state)
{
    (void)state;
    arena memory = {0};
    make_noisy_members(NULL, 2);
    combination expected = combine(0, ROWS / 2, 2, &memory);
    for (size_t row = ROWS / 2; row < ROWS; row++) {
        weights[row] = 0;
        outputs[0][row] = NAN;
    }
    combination combined = combine(0, ROWS, 2, &memory);
    assert_true(combined.loss == expected.loss && combined.losses[0] == expected.losses[0]);
    arena_release(&memory);
}

static void kept_members_are_capped(void **state)
{
    (void)state;
    arena memory = {0};
    make_noisy_members(NULL, MEMBERS);
    combination combined = combine(0, ROWS, MEMBERS, &memory);
    size_t kept = 0;
    for (size_t member = 0; member < MEMBERS; member++)
        kept += combined.weights[member] > 0;
    assert_int_equal(kept, KEPT_MEMBER_LIMIT);
    arena_release(&memory);
}

static void without_held_out_rows_members_weigh_the_same(void **state)
{
    (void)state;
    arena memory = {0};
    combination combined = combine(2, 0, 4, &memory);
    assert_true(combined.weights[0] == 0.25 && combined.weights[3] == 0.25);
    assert_true(isnan(combined.loss) && isnan(combined.losses[0]) && combined.temperature == 1);
    arena_release(&memory);
}

/* Draws classes from known probabilities. Member 0 reports them with its scores times `boldness`,
 * and member 1 reports noise. Returns the log-loss of the true probabilities. */
static double make_classifiers(size_t class_count, float boldness)
{
    random_stream random = {3};
    objective goal = objective_for(class_count);
    for (size_t row = 0; row < ROWS; row++) {
        float scores[3][3], *truth = &outputs[2][row * goal.width];
        for (size_t k = 0; k < goal.width; k++) {
            scores[2][k] = 1.5F * (float)random_normal(&random);
            scores[0][k] = boldness * scores[2][k];
            scores[1][k] = 5 * (float)random_normal(&random);
        }
        for (size_t member = 0; member < 3; member++)
            objective_link(goal, scores[member], 1, &outputs[member][row * goal.width]);
        double draw = random_uniform(&random);
        targets[row] = (float)(class_count == 2 ? draw < truth[0]
                                                : (draw > truth[0]) + (draw > truth[0] + truth[1]));
        weights[row] = 1;
    }
    return objective_loss(goal, outputs[2], targets, weights, ROWS);
}

static void calibration_undoes_a_known_distortion(void **state)
{
    (void)state;
    arena memory = {0};
    for (size_t class_count = 2; class_count <= 3; class_count++) {
        double ideal = make_classifiers(class_count, 0.5F);
        combination timid = combine(class_count, ROWS, 2, &memory);
        assert_true(timid.weights[1] == 0);
        assert_float_equal(timid.temperature, 0.5, 0.04);
        assert_float_equal(timid.loss, ideal, 0.002);
        make_classifiers(class_count, 2);
        assert_float_equal(combine(class_count, ROWS, 1, &memory).temperature, 2, 0.15);
        make_classifiers(class_count, 1);
        assert_true(combine(class_count, ROWS, 1, &memory).temperature == 1);
    }
    arena_release(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(independent_errors_get_inverse_variance_weights),
        cmocka_unit_test(rows_without_weight_are_not_read),
        cmocka_unit_test(kept_members_are_capped),
        cmocka_unit_test(without_held_out_rows_members_weigh_the_same),
        cmocka_unit_test(calibration_undoes_a_known_distortion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
