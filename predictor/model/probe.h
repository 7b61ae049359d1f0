/* How fast this core is at the work of each kind of learner. */
#ifndef COVEY_PREDICTOR_MODEL_PROBE_H
#define COVEY_PREDICTOR_MODEL_PROBE_H

#include "ensembles/learner.h"

/* Plain data, fit to send to another rank. 1 is the machine of the shipped records. */
typedef struct {
    float histogram_speed, product_speed;
} speed_probe;

/* Takes a few milliseconds. It tells what the core can do, not what share of it this process gets:
 * each kernel counts by its best run, so that a busy machine gives the same answer. */
speed_probe probe_measure(void);

/* Divide an estimate's times by this. Finite and above zero, whatever bytes the probe holds; a
 * zeroed probe gives 1. */
double probe_speed(const speed_probe *probe, const learner_kind *kind);

#endif
