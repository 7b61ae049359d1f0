/* Settling `--mode auto`. */
#ifndef COVEY_PREDICT_MODE_CHOICE_H
#define COVEY_PREDICT_MODE_CHOICE_H

#include "src/predict/modes.h"

/* On the root, once the ranks have been told of the parked rows. */
covey_status mode_choose(prediction *self, const prediction_mode **mode, covey_error *error);

#endif
