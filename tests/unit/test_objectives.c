/* What objective.h promises, for every row of its table. */
#include "ensembles/objectives/objective.h"
#include "src/base/random.h"
#include "src/base/sizes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* The rows fill more than one block of objective_loss(), and no whole number of vectors. */
enum { ROWS = 301, MOST_CLASSES = 5 };

static const double STEP = 1e-5;

/* Values are positive, since some losses take no others. */
typedef struct {
    objective goal;
    float targets[ROWS], weights[ROWS];
    float scores[ROWS * MOST_CLASSES], outputs[ROWS * MOST_CLASSES];
} sample;

static void draw_scores(sample *drawn, uint64_t seed)
{
    random_stream random = {seed};
    for (size_t i = 0; i < ROWS * drawn->goal.width; i++)
        drawn->scores[i] = (float)(4 * random_uniform(&random) - 2);
    objective_link(drawn->goal, drawn->scores, ROWS, drawn->outputs);
}

static void for_each_objective(void (*check)(sample *drawn))
{
    const objective_kind *kind;
    for (size_t i = 0; (kind = objective_kind_at(i)); i++) {
        sample drawn;
        size_t classes = kind->classes == MANY_CLASSES ? MOST_CLASSES : kind->classes;
        assert_true(objective_parse(kind->name, classes, &drawn.goal));
        assert_ptr_equal(drawn.goal.kind, kind);
        random_stream random = {1};
        for (size_t r = 0; r < ROWS; r++) {
            double skewed = pow(random_uniform(&random), 2);
            drawn.targets[r] = (float)(classes > 0 ? floor(skewed * (double)classes) : 3 * skewed);
            drawn.weights[r] = (float)(0.5 + random_uniform(&random));
        }
        draw_scores(&drawn, 2);
        check(&drawn);
        drawn.goal.parameter = fmax(kind->lowest_parameter, 0.8 * kind->usual_parameter);
        draw_scores(&drawn, 2);
        drawn.targets[0] = 0;
        check(&drawn);
    }
}

static void expect_near(const sample *drawn, double found, double truth, double tolerance)
{
    if (!(fabs(found - truth) <= tolerance * (1 + fabs(truth))))
        fail_msg("%s gives %.9g in place of %.9g", drawn->goal.kind->name, found, truth);
}

typedef struct {
    double loss, gradient;
} loss_point;

/* Of one row at weight 1, with its score `k` moved by `shift`. */
static loss_point point_at(const sample *drawn, size_t row, size_t k, double shift)
{
    objective goal = drawn->goal;
    double scores[MOST_CLASSES] = {0};
    for (size_t i = 0; i < goal.width; i++)
        scores[i] = drawn->scores[row * goal.width + i] + (i == k ? shift : 0);
    double loss =
        goal.kind->differentiate_precisely(goal, &drawn->targets[row], &(float){1}, 1, scores);
    return (loss_point){loss, scores[k]};
}

static void check_derivatives(sample *drawn)
{
    objective goal = drawn->goal;
    double damping = goal.width > 1 ? (double)goal.width / (double)(goal.width - 1) : 1;
    for (size_t k = 0; k < goal.width; k++) {
        float outputs[ROWS], ideals[ROWS], gradients[ROWS], hessians[ROWS];
        for (size_t r = 0; r < ROWS; r++) {
            outputs[r] = drawn->outputs[r * goal.width + k];
            ideals[r] = objective_ideal(goal, drawn->targets[r], k);
        }
        goal.kind->differentiate(goal, outputs, ideals, ROWS, gradients, hessians);
        for (size_t r = 0; r < ROWS; r++) {
            loss_point below = point_at(drawn, r, k, -STEP), above = point_at(drawn, r, k, STEP);
            double slope = (above.loss - below.loss) / (2 * STEP);
            double curvature = (above.gradient - below.gradient) / (2 * STEP);
            assert_true(below.loss >= 0 && hessians[r] > 0);
            expect_near(drawn, point_at(drawn, r, k, 0).gradient, slope, 1e-7);
            expect_near(drawn, gradients[r], slope, 1e-5);
            if (goal.kind->rounding == 0)
                expect_near(drawn, hessians[r], damping * curvature, 1e-5);
        }
    }
}

static void derivatives_match_finite_differences(void **state)
{
    (void)state;
    for_each_objective(check_derivatives);
}

static double total_weight(const sample *drawn)
{
    double total = 0;
    for (size_t r = 0; r < ROWS; r++)
        total += drawn->weights[r];
    return total;
}

static double precise_loss(const sample *drawn)
{
    double scores[ROWS * MOST_CLASSES], row_by_row = 0;
    for (size_t i = 0; i < ROWS * drawn->goal.width; i++)
        scores[i] = drawn->scores[i];
    for (size_t r = 0; r < ROWS; r++)
        row_by_row += drawn->weights[r] * point_at(drawn, r, 0, 0).loss;
    double together = drawn->goal.kind->differentiate_precisely(drawn->goal, drawn->targets,
                                                                drawn->weights, ROWS, scores);
    expect_near(drawn, together, row_by_row, 1e-12);
    return together / total_weight(drawn);
}

static double blend_loss(const sample *drawn)
{
    objective goal = drawn->goal;
    double total = 0;
    for (size_t r = 0; r < ROWS; r++) {
        double blend[MOST_CLASSES] = {1 - drawn->outputs[r * goal.width]};
        for (size_t k = 0; k < goal.width; k++)
            blend[objective_prediction_width(goal) - goal.width + k] =
                drawn->outputs[r * goal.width + k];
        total += goal.kind->blend_loss(goal, blend, drawn->targets[r], drawn->weights[r]);
    }
    return total / total_weight(drawn);
}

static void check_losses(sample *drawn)
{
    double multiples[2];
    for (size_t i = 0; i < COUNT_OF(multiples); i++) {
        draw_scores(drawn, 3 + i);
        double loss = blend_loss(drawn);
        multiples[i] = loss / precise_loss(drawn);
        expect_near(
            drawn,
            objective_loss(drawn->goal, drawn->outputs, drawn->targets, drawn->weights, ROWS), loss,
            1e-6);
    }
    expect_near(drawn, multiples[0], multiples[1], 1e-5 + drawn->goal.kind->rounding);

    drawn->weights[0] = 0;
    double without_first = blend_loss(drawn);
    drawn->outputs[0] = drawn->targets[0] = NAN;
    expect_near(drawn,
                objective_loss(drawn->goal, drawn->outputs, drawn->targets, drawn->weights, ROWS),
                without_first, 1e-6);
}

static void members_are_judged_by_the_loss_that_they_learn_by(void **state)
{
    (void)state;
    for_each_objective(check_losses);
}

static void check_link_and_prior(sample *drawn)
{
    objective goal = drawn->goal;
    assert_true(!goal.kind->link == !goal.kind->onnx_link);
    double weight = total_weight(drawn), sums[MOST_CLASSES] = {0};
    float priors[MOST_CLASSES];
    for (size_t k = 0; k < goal.width; k++) {
        for (size_t r = 0; r < ROWS; r++)
            sums[k] += drawn->weights[r] * objective_ideal(goal, drawn->targets[r], k);
        priors[k] = (float)goal.kind->prior(sums[k], weight, 0);
    }
    objective_link(goal, priors, 1, priors);
    for (size_t k = 0; k < goal.width; k++)
        expect_near(drawn, priors[k], sums[k] / weight, 1e-6);
    assert_true(isfinite(goal.kind->prior(0, weight, 0.5)));
    assert_true(isfinite(goal.kind->prior(weight, weight, 0.5)));
}

static void priors_predict_the_mean_and_are_finite(void **state)
{
    (void)state;
    for_each_objective(check_link_and_prior);
}

static void names_choose_only_what_suits_the_target(void **state)
{
    (void)state;
    assert_string_equal(objective_for(0).kind->name, "squared");
    assert_string_equal(objective_for(2).kind->name, "logistic");
    assert_string_equal(objective_for(26).kind->name, "softmax");
    objective goal;
    assert_true(objective_parse("asymmetric:3.5", 0, &goal) && goal.parameter == 3.5);
    const char *refused[] = {"",         "square",      "squared2",     "squared:1",
                             "logistic", "asymmetric:", "asymmetric:0", "asymmetric:nan"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(objective_parse(refused[i], 0, &goal));
    assert_false(objective_parse("softmax", 2, &goal));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(derivatives_match_finite_differences),
        cmocka_unit_test(members_are_judged_by_the_loss_that_they_learn_by),
        cmocka_unit_test(priors_predict_the_mean_and_are_finite),
        cmocka_unit_test(names_choose_only_what_suits_the_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
