/* How blocks of predictions reach the output.
 *
 * Nobody knows where a block of CSV belongs until all earlier ones are formatted. So where several
 * ranks make much CSV, each task puts its text into a slot of the scratch file, and at the end the
 * ranks copy the slots into place. Other blocks go to the root, which writes them in order.
 */
#ifndef COVEY_PREDICT_DELIVERY_H
#define COVEY_PREDICT_DELIVERY_H

#include "src/predict/prediction.h"

/* On the root, once the rows are parked. */
bool delivery_is_shared(const prediction *self);

/* On the root, once every block is delivered. */
covey_status delivery_finish(prediction *self, covey_error *error);

/* The shared_function of that step. */
covey_status delivery_copy_slots(const shared_task *task, covey_error *error);

#endif
