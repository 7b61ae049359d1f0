#include "ensembles/objective.h"

#include "ensembles/fast_exp.h"
#include "src/base/cpu.h"

#include <math.h>

objective objective_for(size_t class_count)
{
    if (class_count > 2)
        return (objective){TASK_MULTICLASS, class_count};
    return (objective){class_count == 0 ? TASK_REGRESSION : TASK_BINARY, 1};
}

VECTORISED static void sigmoid(const float *scores, size_t count, float *outputs)
{
    for (size_t i = 0; i < count; i++)
        outputs[i] = 1 / (1 + fast_exp(-scores[i]));
}

VECTORISED static void softmax(const float *scores, size_t rows, size_t width, float *outputs)
{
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

void objective_link(objective goal, const float *scores, size_t rows, float *outputs)
{
    if (goal.task == TASK_BINARY)
        sigmoid(scores, rows, outputs);
    else if (goal.task == TASK_MULTICLASS)
        softmax(scores, rows, goal.width, outputs);
    else if (outputs != scores)
        memcpy(outputs, scores, rows * sizeof *outputs);
}

static float row_loss(objective goal, const float *outputs, float target)
{
    if (goal.task == TASK_REGRESSION)
        return (outputs[0] - target) * (outputs[0] - target);
    return -logf(objective_likelihood(goal, outputs, target));
}

double objective_loss(objective goal, const float *outputs, const float *targets,
                      const float *weights, size_t rows)
{
    double loss = 0, weight = 0;
    for (size_t row = 0; row < rows; row++) {
        if (weights[row] == 0)
            continue;
        loss += (double)weights[row] * row_loss(goal, outputs + row * goal.width, targets[row]);
        weight += weights[row];
    }
    return loss / weight;
}
