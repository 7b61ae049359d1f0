/* Passes over all rows of the prepared table, which the root has other ranks make for it. Each
 * gives what the root would have found itself, and does nothing where `data` has no helpers. */
#ifndef COVEY_TRAIN_ERRANDS_H
#define COVEY_TRAIN_ERRANDS_H

#include "src/train/training_data.h"

/* A pass with a scratch file of its own. */
typedef struct {
    file scratch;
    spill parked;
} errand_room;

/* Call errand_room_release() afterwards, on failure too. */
covey_status errand_room_make(errand_room *room, const training_data *data, covey_error *error);
void errand_room_release(errand_room *room);

/* For a design_request, with the training_data as its `user`. */
covey_status errand_survey(void *user, buffer *order, buffer *result, covey_error *error);

/* As folds_list_hold_out(), which it falls back on. */
covey_status errand_list_hold_out(const training_data *data, buffer *chosen, covey_error *error);

/* Writes the label file, and meanwhile makes the `checksums` and the `sketch` of `data`. */
covey_status errand_label(training_data *data, const file *labels, bool *has_run,
                          covey_error *error);

/* The shared_function of them all. */
covey_status errand_run(const shared_task *task, covey_error *error);

#endif
