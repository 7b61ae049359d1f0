/* The absolute error, and the pinball loss of the quantile `parameter`, which weighs its two sides.
 *
 * Learners see the kink rounded off, as in Fair's loss. Their hessian is that of iteratively
 * reweighted least squares, so a leaf steps towards its median, and needs no rows to be sorted. */
#include "ensembles/objectives/objective.h"

/* In deviations of the target. */
#define ROUNDING 0.015F

/* Reweighting overstates the curvature several times, and would make the steps as much too short.
 */
static const float CURVATURE_SHARE = 0.6F;

static float weight_of_side(objective goal, double error)
{
    return (float)(2 * (error > 0 ? 1 - goal.parameter : goal.parameter));
}

static double differentiate_precisely(objective goal, const float *targets, const float *weights,
                                      size_t rows, double *scores)
{
    double loss = 0;
    for (size_t r = 0; r < rows; r++) {
        double error = scores[r] - targets[r], size = fabs(error);
        double side = weight_of_side(goal, error);
        scores[r] = side * error / (size + ROUNDING);
        loss += weights[r] * side * (size - ROUNDING * log1p(size / ROUNDING));
    }
    return loss;
}

static void differentiate(objective goal, const float *outputs, const float *ideals, size_t count,
                          float *restrict gradients, float *restrict hessians)
{
    float above = weight_of_side(goal, 1), below = weight_of_side(goal, -1);
    for (size_t i = 0; i < count; i++) {
        float error = outputs[i] - ideals[i];
        float weight = (error > 0 ? above : below) / (fabsf(error) + ROUNDING);
        gradients[i] = weight * error;
        hessians[i] = CURVATURE_SHARE * weight;
    }
}

static void losses(objective goal, const float *targets, size_t rows, float *errors)
{
    (void)targets;
    float above = weight_of_side(goal, 1), below = weight_of_side(goal, -1);
    for (size_t r = 0; r < rows; r++)
        errors[r] *= errors[r] > 0 ? above : -below;
}

static double blend_loss(objective goal, const double *blend, double target, double weight)
{
    return weight * weight_of_side(goal, *blend - target) * fabs(*blend - target);
}

static double score_in_full(objective goal, double loss, double deviation)
{
    (void)goal;
    return loss * deviation;
}

static double score_as_half(objective goal, double loss, double deviation)
{
    return score_in_full(goal, loss, deviation) / 2;
}

#define SHARED_OPERATIONS                                                               \
    .differentiate_precisely = differentiate_precisely, .differentiate = differentiate, \
    .usual_hessian = 2, .largest_step = 4, .prior = prior_mean, .losses = losses,       \
    .blend_loss = blend_loss, .usual_parameter = 0.5, .rounding = ROUNDING

const objective_kind absolute_objective = {
    .name = "absolute",
    .lowest_parameter = 0.5,
    .highest_parameter = 0.5,
    .is_offered = true,
    SHARED_OPERATIONS,
    .metric = "mae",
    .score = score_in_full,
};

const objective_kind quantile_objective = {
    .name = "quantile",
    .lowest_parameter = LEAST_QUANTILE,
    .highest_parameter = 1 - LEAST_QUANTILE,
    SHARED_OPERATIONS,
    .metric = "pinball",
    .score = score_as_half,
};
