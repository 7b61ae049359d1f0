/* Half the deviance of a target whose variance is its mean to the power `parameter`, with the
 * exponential as its link: 1 for counts, and between 1 and 2 for amounts that are often zero. */
#include "ensembles/fast_exp.h"
#include "ensembles/objectives/objective.h"

/* Targets are in units of their mean. No output is beyond e to this power, or its inverse. */
static const float SCORE_LIMIT = 16;

static bool scale_by_mean(double lowest, double *mean, double *deviation)
{
    *deviation = *mean;
    *mean = 0;
    return lowest >= 0 && *deviation > 0;
}

static void exponentiate(objective goal, const float *scores, size_t rows, float *outputs)
{
    (void)goal;
    for (size_t r = 0; r < rows; r++)
        outputs[r] = fast_exp(fminf(fmaxf(scores[r], -SCORE_LIMIT), SCORE_LIMIT));
}

static onnx_value onnx_exponentiate(onnx_graph *graph, onnx_value scores)
{
    onnx_value lowest = onnx_float(graph, -SCORE_LIMIT);
    return ONNX_APPLY(graph, "Exp",
                      ONNX_APPLY(graph, "Clip", scores, lowest, onnx_float(graph, SCORE_LIMIT)));
}

static double half_deviance(double power, double mean, double target)
{
    target = fmax(target, 0);
    if (power == 1)
        return fmax(mean - target + (target > 0 ? target * log(target / mean) : 0), 0);
    double factor = pow(mean, 1 - power);
    return fmax(pow(target, 2 - power) / ((1 - power) * (2 - power)) -
                    target * factor / (1 - power) + mean * factor / (2 - power),
                0);
}

static double differentiate_precisely(objective goal, const float *targets, const float *weights,
                                      size_t rows, double *scores)
{
    double loss = 0;
    for (size_t r = 0; r < rows; r++) {
        double score = fmin(fmax(scores[r], -10 * SCORE_LIMIT), 10 * SCORE_LIMIT),
               mean = exp(score);
        scores[r] = exp((1 - goal.parameter) * score) * (mean - targets[r]);
        loss += weights[r] * half_deviance(goal.parameter, mean, targets[r]);
    }
    return loss;
}

static void differentiate(objective goal, const float *outputs, const float *ideals, size_t count,
                          float *restrict gradients, float *restrict hessians)
{
    float power = (float)goal.parameter;
    for (size_t i = 0; i < count; i++) {
        float factor = power == 1 ? 1 : powf(outputs[i], 1 - power);
        gradients[i] = factor * (outputs[i] - ideals[i]);
        hessians[i] = factor * ((2 - power) * outputs[i] + (power - 1) * ideals[i]);
    }
}

static double prior(double sum, double weight, double half_row)
{
    return log((sum + half_row) / (weight + half_row));
}

static double blend_loss(objective goal, const double *blend, double target, double weight)
{
    return weight * half_deviance(goal.parameter, fmax(*blend, SMALLEST_PROBABILITY), target);
}

static void losses(objective goal, const float *targets, size_t rows, float *errors)
{
    for (size_t r = 0; r < rows; r++)
        errors[r] =
            (float)blend_loss(goal, &(double){(double)targets[r] + errors[r]}, targets[r], 1);
}

static double score_as_deviance(objective goal, double loss, double deviation)
{
    return 2 * loss * pow(deviation, 2 - goal.parameter);
}

#define SHARED_OPERATIONS                                                                  \
    .is_offered = true, .scale = scale_by_mean, .link = exponentiate,                      \
    .onnx_link = onnx_exponentiate, .differentiate_precisely = differentiate_precisely,    \
    .differentiate = differentiate, .usual_hessian = 1, .largest_step = 2, .prior = prior, \
    .losses = losses, .blend_loss = blend_loss, .score = score_as_deviance

const objective_kind poisson_objective = {
    .name = "poisson",
    .usual_parameter = 1,
    .lowest_parameter = 1,
    .highest_parameter = 1,
    SHARED_OPERATIONS,
    .metric = "poisson_deviance",
};

const objective_kind tweedie_objective = {
    .name = "tweedie",
    .usual_parameter = 1.5,
    .lowest_parameter = 1.01,
    .highest_parameter = 1.99,
    SHARED_OPERATIONS,
    .metric = "tweedie_deviance",
};
