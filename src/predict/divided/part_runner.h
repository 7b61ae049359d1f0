/* A rank's side of a divided model: it loads the parts that its tasks name, and runs them.
 *
 * A part's result is its sums for the block's rows, and then the outputs of each of its pieces that
 * the next level takes, in the order of the pieces.
 */
#ifndef COVEY_PREDICT_DIVIDED_PART_RUNNER_H
#define COVEY_PREDICT_DIVIDED_PART_RUNNER_H

#include "src/predict/divided/division.h"
#include "src/predict/prediction.h"
#include "src/table/store/shard_cache.h"

/* Set `job` and `division`, and zero the rest. */
typedef struct {
    const prediction *job;
    model_division division;
    file source;
    shard_cache *held; /* of parts */
} part_runner;

/* Parts that don't fit in `capacity` bytes together take turns. */
covey_status part_runner_start(part_runner *runner, size_t capacity, covey_error *error);

/* Makes the empty `result`. `fed` is what the part's level is fed. Safe from several threads. */
covey_status part_runner_run(part_runner *runner, size_t part, block_chunks block,
                             const double *fed, task_control *control, buffer *result,
                             covey_error *error);

void part_runner_release(part_runner *runner);

#endif
