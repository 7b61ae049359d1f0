/* Half the squared error: the usual objective of regression. */
#include "ensembles/objectives/objective.h"
#include "src/base/cpu.h"

static double differentiate_precisely(objective goal, const float *targets, const float *weights,
                                      size_t rows, double *scores)
{
    (void)goal;
    double loss = 0;
    for (size_t r = 0; r < rows; r++) {
        scores[r] -= targets[r];
        loss += weights[r] * (scores[r] * scores[r] / 2);
    }
    return loss;
}

VECTORISED static void differentiate_squared(objective goal, const float *outputs,
                                             const float *ideals, size_t count,
                                             float *restrict gradients, float *restrict hessians)
{
    (void)goal;
    for (size_t i = 0; i < count; i++) {
        gradients[i] = outputs[i] - ideals[i];
        hessians[i] = 1;
    }
}

VECTORISED static void squared_losses(objective goal, const float *targets, size_t rows,
                                      float *errors)
{
    (void)goal, (void)targets;
    for (size_t r = 0; r < rows; r++)
        errors[r] *= errors[r];
}

static double blend_loss(objective goal, const double *blend, double target, double weight)
{
    (void)goal;
    return weight * (*blend - target) * (*blend - target);
}

const objective_kind squared_objective = {
    .name = "squared",
    .is_offered = true,
    .is_least_squares = true,
    .differentiate_precisely = differentiate_precisely,
    .differentiate = differentiate_squared,
    .usual_hessian = 1,
    .largest_step = INFINITY,
    .prior = prior_mean,
    .losses = squared_losses,
    .blend_loss = blend_loss,
    .metric = "rmse",
    .score = score_as_root,
};
