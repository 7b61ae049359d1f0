/* Whether the mode "coded" has members to code, and the memory that takes. An outline is enough. */
#ifndef COVEY_PREDICT_CODED_CODED_H
#define COVEY_PREDICT_CODED_CODED_H

#include "predictor/inference/workload.h"

#include <covey/matrix.h>

/* A round multiplies this many rows, or down to the fewest when memory is short. */
enum { CODED_ROUND_ROWS = 2048, CODED_FEWEST_ROWS = 64 };

/* If not, the mode runs as "data" does. */
bool coded_has_work(const covey_model *model);

covey_precision coded_precision(size_t tolerance);

/* Beside the model itself. */
typedef struct {
    size_t shares;  /* on each rank */
    size_t per_row; /* of a round, on the root, which holds the most */
} coded_bytes;

coded_bytes coded_bytes_of(const covey_model *model, size_t ranks, size_t tolerance);

#endif
