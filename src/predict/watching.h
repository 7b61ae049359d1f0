/* Looking for drift in the parked rows, with any ranks that have joined. */
#ifndef COVEY_PREDICT_WATCHING_H
#define COVEY_PREDICT_WATCHING_H

#include "src/predict/prediction.h"

/* On the root: warns as model_watch_rows() does. */
covey_status watch_parked_rows(prediction *self, covey_error *error);

/* Its shared_function. */
covey_status watch_run(const shared_task *task, covey_error *error);

#endif
