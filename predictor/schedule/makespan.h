/* How long a stage of predicted tasks will take, by simulating the scheduler on it. */
#ifndef COVEY_PREDICTOR_SCHEDULE_MAKESPAN_H
#define COVEY_PREDICTOR_SCHEDULE_MAKESPAN_H

#include "predictor/schedule/scheduler.h"

/* The mean over some seeded draws of the true times from the tasks' intervals, on healthy ranks of
 * speed 1 with `threads` threads each. A task gets one thread, even where others are spare. */
covey_status makespan_expect(schedule_rules rules, size_t threads, double *seconds,
                             covey_error *error);

#endif
