/* With --time, the members are judged on the newest rows. Those that earn a weight are then fitted
 * again on all rows, for as many rounds as did best. */
#ifndef COVEY_TRAIN_REFIT_H
#define COVEY_TRAIN_REFIT_H

#include "src/train/fitting.h"

/* Of --time-limit. */
#define SHARE_BEFORE_REFIT 0.5

/* Follows the weighing of `first`, whose fits it replaces. Their specs live in `memory`. Does
 * nothing in a job that has no refit. */
covey_status refit_run(const fitting *first, arena *memory, covey_error *error);

#endif
