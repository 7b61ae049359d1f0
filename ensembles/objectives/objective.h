/* What is predicted, and by which loss it is learned. A new objective is a file in this folder that
 * defines one objective_kind, and a row in objective.c.
 *
 * A row has `width` outputs: a scaled value for regression, the probability of class 1 for two
 * classes, and one probability per class for more. Arrays hold row after row. Scores are outputs
 * before the link. A target is a scaled value, or the index of a class.
 */
#ifndef COVEY_ENSEMBLES_OBJECTIVES_OBJECTIVE_H
#define COVEY_ENSEMBLES_OBJECTIVES_OBJECTIVE_H

#include "ensembles/onnx/graph.h"

#include <math.h>

typedef struct objective_kind objective_kind;

typedef struct {
    const objective_kind *kind;
    size_t classes; /* 0 for regression */
    size_t width;
    double parameter; /* of the kind's loss, if that has one; no link depends on it */
} objective;

enum { MANY_CLASSES = 3, CLASS_LIMIT = 1000 };

/* No probability counts as smaller in training, so that one sure mistake has a bounded cost. */
#define SMALLEST_PROBABILITY 1e-7F

struct objective_kind {
    const char *name;
    size_t classes; /* of the targets that it takes: 0, 2 or MANY_CLASSES */
    double usual_parameter, lowest_parameter, highest_parameter;
    bool is_offered;       /* by --loss */
    bool is_least_squares; /* so that normal equations give a linear model */

    /* Learners see (value - mean) / deviation. This replaces the target's own two, or gives false
     * if the loss can't take a target as low as `lowest`. NULL standardises the target. */
    bool (*scale)(double lowest, double *mean, double *deviation);

    /* Both are NULL for the identity. `outputs` may be `scores`. */
    void (*link)(objective goal, const float *scores, size_t rows, float *outputs);
    onnx_value (*onnx_link)(onnx_graph *graph, onnx_value scores);

    /* Replaces scores with the gradients of their rows' losses, and returns the weighted sum of
     * those losses, none of which is negative. This defines the loss, and L-BFGS runs on it. */
    double (*differentiate_precisely)(objective goal, const float *targets, const float *weights,
                                      size_t rows, double *scores);

    /* For trees and networks: the derivatives by each score, from its own output and that output's
     * objective_ideal() alone, so the arrays may run along a row or down a column. A hessian
     * divides a Newton step, so it is above zero. It need not be the true one where the loss has a
     * kink. */
    void (*differentiate)(objective goal, const float *outputs, const float *ideals, size_t count,
                          float *restrict gradients, float *restrict hessians);
    double usual_hessian; /* roughly, for scaling the first steps of L-BFGS */
    double rounding;      /* learners see a kink of the loss rounded off over this; or 0 */
    double largest_step;  /* of a leaf, before the rate */

    /* The score to start from, which predicts the mean. It comes from sums over any rows: of their
     * weights, and of weight times objective_ideal(). Adding `half_row`, half a row's weight, keeps
     * a logarithm finite. */
    double (*prior)(double sum, double weight, double half_row);

    /* Members are stopped, weighed and scored by a fixed multiple of the loss. losses() replaces
     * each objective_verdict() with it, and blend_loss() gives it, times `weight`, for one row of
     * the ensemble: its value, or its probability of every class. */
    void (*losses)(objective goal, const float *targets, size_t rows, float *verdicts);
    double (*blend_loss)(objective goal, const double *blend, double target, double weight);

    /* The mean of that as users see it, given the scale's deviation. NULL shows it as it is. */
    const char *metric;
    double (*score)(objective goal, double loss, double deviation);
};

/* NULL past the last kind. */
const objective_kind *objective_kind_at(size_t index);

/* The usual objective. `classes` is 0 for regression, and never 1. */
objective objective_for(size_t classes);

/* From "NAME[:PARAMETER]", or the usual one from NULL. False unless it suits the classes. */
bool objective_parse(const char *text, size_t classes, objective *goal);

#define LEAST_QUANTILE 1e-3

/* That of the quantile `share`. */
objective objective_of_quantile(double share);

/* The numbers that users get for a row: a value, or the probability of every class. Its outputs are
 * the last of them. */
static inline size_t objective_prediction_width(objective goal)
{
    return goal.classes > 0 ? goal.classes : goal.width;
}

/* The output `k` that a row with this target should have. */
static inline float objective_ideal(objective goal, float target, size_t k)
{
    return goal.width > 1 ? (float)(target == (float)k) : target;
}

/* All that a row's loss needs to know of its outputs: the error of its value, or the probability of
 * its class, which is at least SMALLEST_PROBABILITY. Averaging outputs averages their verdicts. */
static inline float objective_verdict(objective goal, const float *outputs, float target)
{
    if (goal.classes == 0)
        return outputs[0] - target;
    float binary = target > 0 ? outputs[0] : 1 - outputs[0];
    float likelihood = goal.width > 1 ? outputs[(size_t)target] : binary;
    return likelihood < SMALLEST_PROBABILITY ? SMALLEST_PROBABILITY : likelihood;
}

/* Turns scores into outputs, which may be the same array. */
void objective_link(objective goal, const float *scores, size_t rows, float *outputs);

/* The weighted mean of the kind's losses(). Rows of weight 0 may hold anything. */
double objective_loss(objective goal, const float *outputs, const float *targets,
                      const float *weights, size_t rows);

/* Operations that several kinds share. */
double prior_mean(double sum, double weight, double half_row);
void log_losses(objective goal, const float *targets, size_t rows, float *verdicts);
double log_loss_of_blend(objective goal, const double *blend, double target, double weight);
double score_as_root(objective goal, double loss, double deviation);

/* Newton's step is unbounded where a classifier is sure and wrong. The limit lets through the
 * first step of a pure leaf among ten classes, which is 9. A far higher one overshoots. */
#define LARGEST_LOGIT_STEP 10

#endif
