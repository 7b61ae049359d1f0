/* Temperature scaling: each probability is raised to the power 1 / temperature, and the row is
 * scaled to sum to 1 again. The order of a row's classes never changes. */
#ifndef COVEY_ENSEMBLES_CALIBRATION_H
#define COVEY_ENSEMBLES_CALIBRATION_H

#include "ensembles/objectives/objective.h"

#define LOWEST_TEMPERATURE 0.25
#define HIGHEST_TEMPERATURE 4.0

/* Turns a row's outputs into the calibrated probability of every class, in place. The one output
 * of a binary task is expected in the place of its class, the second. Outputs below
 * SMALLEST_PROBABILITY are first raised to it. */
void calibration_finish(objective goal, double temperature, double *probabilities);

typedef struct {
    size_t rows, class_count;
    const float *log_probabilities; /* finite, for each class of each row */
    const float *targets, *weights;
} calibration_sample;

/* The temperature with the least log-loss, or 1 if its gain could well be chance. */
double calibration_fit(const calibration_sample *sample);

#endif
