/* Predicting with the help of servers, on one rank. */
#ifndef COVEY_PREDICT_OFFLOAD_OFFLOAD_H
#define COVEY_PREDICT_OFFLOAD_OFFLOAD_H

#include "src/predict/prediction.h"

/* From reading the table to writing the last block. It adds "shares" and "backups" to the summary.
 */
covey_status offload_predictions(prediction *job, covey_error *error);

#endif
