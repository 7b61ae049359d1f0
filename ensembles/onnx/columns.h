/* The inputs of an exported model: their names, and how their cells become what members see. */
#ifndef COVEY_ENSEMBLES_ONNX_COLUMNS_H
#define COVEY_ENSEMBLES_ONNX_COLUMNS_H

#include "ensembles/onnx/graph.h"
#include "src/table/schema.h"

#define PREDICTION_OUTPUT "prediction"
#define PROBABILITY_OUTPUT "probability"

/* The code of a level is its index, held to OWN_SLOT_LIMIT, past which no member tells levels
 * apart. With these two codes, Gather takes the last rows. */
enum { MISSING_CODE = -2, UNSEEN_CODE = -1 };

typedef struct {
    const char *const *names; /* of the input for each feature */
    onnx_value numbers;       /* double [rows, numbers and dates]; NULL if there are none */
    const onnx_value *codes;  /* for each feature, int64 [rows]; NULL unless it is a category */
} onnx_columns;

/* Starts a zeroed graph: picks its prefix, and declares an input for each feature. */
covey_status onnx_read_columns(onnx_graph *graph, const schema *features, onnx_columns *columns,
                               covey_error *error);

#endif
