/* Prediction as a filter: one rank writes each chunk's predictions before it reads the next. */
#ifndef COVEY_PREDICT_STREAM_H
#define COVEY_PREDICT_STREAM_H

#include "src/predict/prediction.h"

/* Loads the whole model and writes CSV, with no scratch file. `*rows` gets their number. */
covey_status stream_predictions(prediction *self, uint64_t *rows, covey_error *error);

#endif
