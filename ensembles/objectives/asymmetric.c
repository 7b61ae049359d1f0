/* Half the squared error, weighed so that a prediction that is too low costs `parameter` times as
 * much as one that is equally too high. The run-time model of prediction learns by it. */
#include "ensembles/objectives/objective.h"

/* The two sides weigh 1 on average, so that penalties mean what they do for the squared error. */
static double weight_of_side(objective goal, double error)
{
    return (error < 0 ? goal.parameter : 1) * 2 / (1 + goal.parameter);
}

static double differentiate_precisely(objective goal, const float *targets, const float *weights,
                                      size_t rows, double *scores)
{
    double loss = 0;
    for (size_t r = 0; r < rows; r++) {
        double error = scores[r] - targets[r];
        scores[r] = weight_of_side(goal, error) * error;
        loss += weights[r] * scores[r] * error / 2;
    }
    return loss;
}

static void differentiate(objective goal, const float *outputs, const float *ideals, size_t count,
                          float *restrict gradients, float *restrict hessians)
{
    for (size_t i = 0; i < count; i++) {
        hessians[i] = (float)weight_of_side(goal, outputs[i] - ideals[i]);
        gradients[i] = hessians[i] * (outputs[i] - ideals[i]);
    }
}

static void losses(objective goal, const float *targets, size_t rows, float *errors)
{
    (void)targets;
    for (size_t r = 0; r < rows; r++)
        errors[r] *= errors[r] * (float)weight_of_side(goal, errors[r]);
}

static double blend_loss(objective goal, const double *blend, double target, double weight)
{
    return weight * weight_of_side(goal, *blend - target) * (*blend - target) * (*blend - target);
}

const objective_kind asymmetric_objective = {
    .name = "asymmetric",
    .usual_parameter = 2,
    .lowest_parameter = 1e-3,
    .highest_parameter = 1e3,
    .differentiate_precisely = differentiate_precisely,
    .differentiate = differentiate,
    .usual_hessian = 1,
    .largest_step = INFINITY,
    .prior = prior_mean,
    .losses = losses,
    .blend_loss = blend_loss,
    .metric = "asymmetric_rmse",
    .score = score_as_root,
};
