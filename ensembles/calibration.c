#include "ensembles/calibration.h"

#include "ensembles/fast_exp.h"

#include <math.h>

/* In log-likelihood: what a likelihood-ratio test at 5% asks of one more parameter. */
#define CONVINCING_GAIN 1.92
#define POWER_TOLERANCE 1e-3

void calibration_finish(objective goal, double temperature, double *probabilities)
{
    if (goal.width < goal.classes)
        probabilities[0] = 1 - probabilities[1];
    double total = 0;
    for (size_t k = 0; k < goal.classes; k++) {
        double bounded = fmin(fmax(probabilities[k], SMALLEST_PROBABILITY), 1);
        probabilities[k] = temperature == 1 ? bounded : pow(bounded, 1 / temperature);
        total += probabilities[k];
    }
    for (size_t k = 0; k < goal.classes; k++)
        probabilities[k] /= total;
}

/* The weighted sum of the log-losses at a power of 1 / temperature, and its slope there. */
typedef struct {
    double loss, slope;
} loss_point;

static loss_point loss_at(const calibration_sample *sample, double power)
{
    loss_point point = {0};
    for (size_t row = 0; row < sample->rows; row++) {
        const float *logs = sample->log_probabilities + row * sample->class_count;
        double total = 0, moment = 0, truth = logs[(size_t)sample->targets[row]];
        for (size_t k = 0; k < sample->class_count; k++) {
            double term = fast_exp((float)power * logs[k]);
            total += term;
            moment += term * logs[k];
        }
        point.loss += sample->weights[row] * (log(total) - power * truth);
        point.slope += sample->weights[row] * (moment / total - truth);
    }
    return point;
}

/* Turns a sum over weighted rows into one over the unweighted rows that would tell as much. */
static double evidence_per_weight(const calibration_sample *sample)
{
    double sum = 0, squares = 0;
    for (size_t row = 0; row < sample->rows; row++) {
        sum += sample->weights[row];
        squares += (double)sample->weights[row] * sample->weights[row];
    }
    return sum / squares;
}

double calibration_fit(const calibration_sample *sample)
{
    /* The loss is convex in the power, so bisection on its slope finds the minimum. */
    double low = 1 / HIGHEST_TEMPERATURE, high = 1 / LOWEST_TEMPERATURE;
    while (high - low > POWER_TOLERANCE) {
        double middle = sqrt(low * high);
        if (loss_at(sample, middle).slope > 0)
            high = middle;
        else
            low = middle;
    }
    double gain = loss_at(sample, 1).loss - loss_at(sample, low).loss;
    return gain * evidence_per_weight(sample) > CONVINCING_GAIN ? 1 / low : 1;
}
