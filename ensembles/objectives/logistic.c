/* The log-loss of two classes, with the sigmoid as its link. */
#include "ensembles/fast_exp.h"
#include "ensembles/objectives/objective.h"
#include "src/base/cpu.h"

VECTORISED static void sigmoid(objective goal, const float *scores, size_t rows, float *outputs)
{
    (void)goal;
    for (size_t r = 0; r < rows; r++)
        outputs[r] = 1 / (1 + fast_exp(-scores[r]));
}

/* Runtimes' Sigmoid loses the digits of small probabilities, which a temperature magnifies. */
static onnx_value onnx_sigmoid(onnx_graph *graph, onnx_value scores)
{
    onnx_value odds = ONNX_APPLY(graph, "Exp", ONNX_APPLY(graph, "Neg", scores));
    return ONNX_APPLY(graph, "Reciprocal", ONNX_APPLY(graph, "Add", odds, onnx_float(graph, 1)));
}

static double differentiate_precisely(objective goal, const float *targets, const float *weights,
                                      size_t rows, double *scores)
{
    (void)goal;
    double loss = 0;
    for (size_t r = 0; r < rows; r++) {
        double score = scores[r], odds = exp(-fabs(score));
        scores[r] = (score > 0 ? 1 : odds) / (1 + odds) - targets[r];
        loss += weights[r] * (log(1 + odds) + (score > 0 ? score : 0) - targets[r] * score);
    }
    return loss;
}

VECTORISED static void differentiate_logistic(objective goal, const float *outputs,
                                              const float *ideals, size_t count,
                                              float *restrict gradients, float *restrict hessians)
{
    (void)goal;
    for (size_t i = 0; i < count; i++) {
        gradients[i] = outputs[i] - ideals[i];
        hessians[i] = outputs[i] * (1 - outputs[i]) + SMALLEST_PROBABILITY;
    }
}

static double prior(double sum, double weight, double half_row)
{
    return log((sum + half_row) / (fmax(weight - sum, 0) + half_row));
}

const objective_kind logistic_objective = {
    .name = "logistic",
    .classes = 2,
    .link = sigmoid,
    .onnx_link = onnx_sigmoid,
    .differentiate_precisely = differentiate_precisely,
    .differentiate = differentiate_logistic,
    .usual_hessian = 0.1,
    .largest_step = LARGEST_LOGIT_STEP,
    .prior = prior,
    .losses = log_losses,
    .blend_loss = log_loss_of_blend,
    .metric = "log_loss",
};
