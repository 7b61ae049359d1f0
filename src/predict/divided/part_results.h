/* The results of a divided model's parts, which stay in the depot of the rank that made them until
 * a later step of their block fetches them. A step that can't get one makes it again. */
#ifndef COVEY_PREDICT_DIVIDED_PART_RESULTS_H
#define COVEY_PREDICT_DIVIDED_PART_RESULTS_H

#include "src/predict/divided/part_runner.h"

enum { NO_HOLDER = -1 };

/* The order of a step is its block, the number of the first block that is not finished as a
 * uint64_t, and as an int the rank that holds the result of each part that the step waits for.
 * Safe from several threads. */
covey_status part_step_run(part_runner *runner, const task_call *call, covey_error *error);

#endif
