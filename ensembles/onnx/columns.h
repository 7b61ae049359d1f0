/* The inputs of an exported model: their names, and how their cells become what members see. */
#ifndef COVEY_ENSEMBLES_ONNX_COLUMNS_H
#define COVEY_ENSEMBLES_ONNX_COLUMNS_H

#include "ensembles/onnx/graph.h"
#include "src/table/schema.h"

#define PREDICTION_OUTPUT "prediction"
#define PROBABILITY_OUTPUT "probability"
#define QUANTILE_OUTPUT "predicted_quantiles"

/* The code of a level is its index. From OWN_SLOT_LIMIT on, no member tells levels from unseen
 * ones. With these two codes, Gather takes the last rows. */
enum { MISSING_CODE = -2, UNSEEN_CODE = -1 };

typedef struct {
    const char *const *names; /* of the input for each feature */
    onnx_value numbers;       /* double [rows, numbers and dates]; NULL if there are none */
    const onnx_value *codes;  /* for each feature, int64 [rows]; NULL unless it is a category */
    const onnx_value *cells;  /* for each feature, double [rows, 1], as a chunk has them */
} onnx_columns;

/* Starts a zeroed graph: picks its prefix, and declares an input for each feature. */
covey_status onnx_read_columns(onnx_graph *graph, const schema *features, onnx_columns *columns,
                               covey_error *error);

#endif
