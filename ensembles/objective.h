/* What is predicted, and how well: links and losses, shared by all learners.
 *
 * A row has `width` outputs: a standardised value for regression, the probability of class 1 for
 * two classes, and one probability per class for more. Arrays hold row after row. Scores are
 * outputs before the link. A target is a standardised value, or the index of a class.
 */
#ifndef COVEY_ENSEMBLES_OBJECTIVE_H
#define COVEY_ENSEMBLES_OBJECTIVE_H

#include <stddef.h>

typedef enum { TASK_REGRESSION, TASK_BINARY, TASK_MULTICLASS } task_kind;

typedef struct {
    task_kind task;
    size_t width;
} objective;

/* No probability counts as smaller in training, so that one sure mistake has a bounded cost. */
#define SMALLEST_PROBABILITY 1e-7F

/* `class_count` is 0 for regression. */
objective objective_for(size_t class_count);

/* The numbers that users get for a row: a value, or the probability of every class. */
static inline size_t objective_prediction_width(objective goal)
{
    return goal.task == TASK_BINARY ? 2 : goal.width;
}

/* Identity, sigmoid or softmax. `outputs` may be `scores`. */
void objective_link(objective goal, const float *scores, size_t rows, float *outputs);

/* The probability that a row's outputs give to its class: at least SMALLEST_PROBABILITY. */
static inline float objective_likelihood(objective goal, const float *outputs, float target)
{
    float binary = target > 0 ? outputs[0] : 1 - outputs[0];
    float likelihood = goal.task == TASK_BINARY ? binary : outputs[(size_t)target];
    return likelihood < SMALLEST_PROBABILITY ? SMALLEST_PROBABILITY : likelihood;
}

/* The weighted mean of the squared error or of the log-loss. Rows of weight 0 are not read. */
double objective_loss(objective goal, const float *outputs, const float *targets,
                      const float *weights, size_t rows);

/* What the ideal output k of a row with this target is. With every link here, the gradient of the
 * log-loss or of half the squared error by score k is output k less this. */
static inline float objective_ideal(objective goal, float target, size_t k)
{
    return goal.task == TASK_MULTICLASS ? (float)(target == (float)k) : target;
}

#endif
