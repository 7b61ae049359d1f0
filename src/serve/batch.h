/* Answering requests for inference: those for one model are predicted together. */
#ifndef COVEY_SERVE_BATCH_H
#define COVEY_SERVE_BATCH_H

#include "src/serve/exchange.h"

enum { BATCH_REQUEST_LIMIT = 256 };

/* One worker's. Set the first three fields, and zero the rest. */
typedef struct {
    repository *models;
    size_t index; /* of its predictors */
    size_t row_limit;

    arena memory;
    arena_reserve reserve;
} batch_worker;

/* Answers every exchange in the queue, which has at most BATCH_REQUEST_LIMIT. */
void batch_answer(batch_worker *self, exchange_queue *asked);

/* The "inputs" and "outputs" of the model's metadata; NULL without memory. */
json_t *describe_inputs(const covey_model *model);
json_t *describe_outputs(const covey_model *model);

#endif
