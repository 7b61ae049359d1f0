/* The shards that a rank's fits borrow from its cache: mapped from the files, or else copied from a
 * rank that has them, and lent on in turn. */
#ifndef COVEY_TRAIN_FIT_SHARDS_H
#define COVEY_TRAIN_FIT_SHARDS_H

#include "src/runtime/depot.h"
#include "src/train/training_data.h"

/* Sets up `data->cache`. */
covey_status fit_shards_start(training_data *data, size_t capacity, covey_error *error);

/* For the set-up of a stage of fits, in which ranks then get shards from each other. */
void fit_shards_share(training_data *data, depot *peers);

#endif
