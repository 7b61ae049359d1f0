/* The rows of a prediction that is offloaded: parked in slices, sent as tensors, and delivered. */
#ifndef COVEY_PREDICT_OFFLOAD_SLICES_H
#define COVEY_PREDICT_OFFLOAD_SLICES_H

#include "predictor/inference/offload_plan.h"
#include "src/predict/prediction.h"
#include "src/protocol/message.h"

/* Predictions keep their bits in runs of these. */
enum { SLICE_ROWS = CHUNK_ROW_MULTIPLE };

/* Reads the table into the job's scratch file, and makes each slice one of its blocks. `between` is
 * called now and then. */
covey_status slices_park(prediction *job, void (*between)(void *user), void *user,
                         covey_error *error);

size_t slices_rows(const prediction *job, slice_run run);

/* The run's cells as one chunk in `memory`, without texts. Safe from several threads. */
covey_status slices_read(const prediction *job, slice_run run, arena *memory, chunk *rows,
                         covey_error *error);

/* A tensor for each feature, in `memory`. The run may be empty. */
covey_status slices_to_request(const prediction *job, slice_run run, arena *memory,
                               infer_message *request, covey_error *error);

/* Gives so many rows of predictions, in `memory`, or COVEY_BAD_INPUT. */
covey_status slices_from_response(const covey_model *model, const infer_message *response,
                                  size_t rows, arena *memory, double **predictions,
                                  covey_error *error);

#endif
