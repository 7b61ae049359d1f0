/* Measuring the ranks of a job, and their links to the root, before a mode is chosen. */
#ifndef COVEY_PREDICT_CHOICE_PROBE_H
#define COVEY_PREDICT_CHOICE_PROBE_H

#include "predictor/inference/mode_cost.h"
#include "src/predict/prediction.h"

/* For the job's table. It has no state. */
extern const stage_kind probe_stage;

/* On the root: has each rank measure itself for `seconds`, and writes what it finds to `ranks`.
 * Those that take several times as long are left with no cores. `*link` stays as it is unless some
 * link was measured. */
covey_status choice_probe(prediction *self, double seconds, node_speed *ranks, link_speed *link,
                          covey_error *error);

#endif
