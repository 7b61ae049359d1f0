/* The log-loss of three or more classes, with the softmax as its link. */
#include "ensembles/fast_exp.h"
#include "ensembles/objectives/objective.h"
#include "src/base/cpu.h"

VECTORISED static void softmax(objective goal, const float *scores, size_t rows, float *outputs)
{
    size_t width = goal.width;
    for (size_t start = 0; start < rows * width; start += width) {
        float largest = scores[start];
        for (size_t i = start + 1; i < start + width; i++)
            largest = scores[i] > largest ? scores[i] : largest;
        for (size_t i = start; i < start + width; i++)
            outputs[i] = scores[i] - largest;
    }
    for (size_t i = 0; i < rows * width; i++) /* one flat loop fills the vectors at any width */
        outputs[i] = fast_exp(outputs[i]);
    for (size_t start = 0; start < rows * width; start += width) {
        float total = 0;
        for (size_t i = start; i < start + width; i++)
            total += outputs[i];
        for (size_t i = start; i < start + width; i++)
            outputs[i] /= total;
    }
}

static onnx_value onnx_softmax(onnx_graph *graph, onnx_value scores)
{
    return ONNX_APPLY(graph, "Softmax", scores);
}

static double differentiate_precisely(objective goal, const float *targets, const float *weights,
                                      size_t rows, double *scores)
{
    double loss = 0;
    for (size_t r = 0; r < rows; r++, scores += goal.width) {
        double largest = scores[0], own = scores[(size_t)targets[r]], total = 0;
        for (size_t k = 1; k < goal.width; k++)
            largest = scores[k] > largest ? scores[k] : largest;
        for (size_t k = 0; k < goal.width; k++)
            total += scores[k] = exp(scores[k] - largest);
        for (size_t k = 0; k < goal.width; k++)
            scores[k] /= total;
        scores[(size_t)targets[r]] -= 1;
        loss += weights[r] * (log(total) + largest - own);
    }
    return loss;
}

VECTORISED static void differentiate_softmax(objective goal, const float *outputs,
                                             const float *ideals, size_t count,
                                             float *restrict gradients, float *restrict hessians)
{
    /* All classes step at once, though only their differences count: Friedman's correction. */
    float damping = (float)goal.width / (float)(goal.width - 1);
    for (size_t i = 0; i < count; i++) {
        gradients[i] = outputs[i] - ideals[i];
        hessians[i] = damping * (outputs[i] * (1 - outputs[i]) + SMALLEST_PROBABILITY);
    }
}

static double prior(double sum, double weight, double half_row)
{
    return log((sum + half_row) / (weight + half_row));
}

const objective_kind softmax_objective = {
    .name = "softmax",
    .classes = MANY_CLASSES,
    .link = softmax,
    .onnx_link = onnx_softmax,
    .differentiate_precisely = differentiate_precisely,
    .differentiate = differentiate_softmax,
    .usual_hessian = 0.1,
    .largest_step = LARGEST_LOGIT_STEP,
    .prior = prior,
    .losses = log_losses,
    .blend_loss = log_loss_of_blend,
    .metric = "log_loss",
};
