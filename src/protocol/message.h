/* A request for inference or its response, in the Open Inference Protocol, whatever carried it. */
#ifndef COVEY_PROTOCOL_MESSAGE_H
#define COVEY_PROTOCOL_MESSAGE_H

#include "src/base/arena.h"
#include "src/base/buffer.h"

#include <covey/predictor.h>

typedef enum {
    TENSOR_BOOL,
    TENSOR_UINT8,
    TENSOR_UINT16,
    TENSOR_UINT32,
    TENSOR_UINT64,
    TENSOR_INT8,
    TENSOR_INT16,
    TENSOR_INT32,
    TENSOR_INT64,
    TENSOR_FP16,
    TENSOR_FP32,
    TENSOR_FP64,
    TENSOR_BYTES,
    TENSOR_TYPE_COUNT
} tensor_type;

const char *tensor_type_name(tensor_type type);

enum { TENSOR_RANK_LIMIT = 2 };

typedef struct {
    const char *name;
    tensor_type type;
    size_t rank;
    int64_t shape[TENSOR_RANK_LIMIT];

    /* As the protocol's raw contents, and so not aligned. Each of BYTES follows its length. */
    cursor data;
    bool is_raw; /* it travels like that, and not as a list of values */
} tensor;

typedef struct {
    const char *name;
    bool is_raw;
} wanted_output;

/* One that was decoded borrows from its body and its arena. */
typedef struct {
    bool is_response;
    const char *model, *version,
        *id; /* empty if not given; a REST request has the first two in its path */
    tensor *tensors;
    size_t tensor_count;

    /* Of a request. Without any, it wants all. */
    wanted_output *wanted;
    size_t wanted_count;
    bool wants_raw;
    bool is_unbatched; /* predicted alone, since rounding depends on a row's place in its batch */

    double compute_seconds; /* of a response: what the server spent on it, or 0 */
} infer_message;

#define MODELS_PATH "/v2/models/"

#define OUTPUT_PREDICTION "prediction"
#define OUTPUT_PROBABILITY "probability"
#define OUTPUT_QUANTILES "predicted_quantiles"

/* The names of the parameters that carry `compute_seconds` and `is_unbatched`. */
#define COMPUTE_PARAMETER "compute_seconds"
#define UNBATCHED_PARAMETER "unbatched"

/* Checks and sets all but the data. `rank` may be any number, and `shape` has as many as fit. */
covey_status tensor_describe(tensor *made, const char *name, const char *type, size_t rank,
                             const int64_t *shape, covey_error *error);

/* The elements that its shape calls for. */
size_t tensor_count(const tensor *counted);

/* Fails unless the data are just that many elements. */
covey_status tensor_check(const tensor *checked, covey_error *error);

/* Appends an element of BYTES. */
void tensor_put_text(buffer *data, const void *text, size_t length);

/* Takes one. */
cursor tensor_take_text(cursor *data);

/* Sets cells[i * stride] for each element of a tensor that was checked. Texts live in `memory`. */
covey_status tensor_to_cells(const tensor *source, covey_cell *cells, size_t stride, arena *memory,
                             covey_error *error);

#endif
