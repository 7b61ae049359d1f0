/* A model's generated features in ONNX, and what each of its folds sees of them. */
#ifndef COVEY_ENSEMBLES_ONNX_GENERATED_H
#define COVEY_ENSEMBLES_ONNX_GENERATED_H

#include "ensembles/features/view.h"

/* Gives double [rows, 1] for each column of the set, in the graph's memory. Refuses a feature that
 * has no form in ONNX, and names its column. */
covey_status onnx_generate(onnx_graph *graph, const feature_set *set, const onnx_columns *own,
                           const onnx_value **cells, covey_error *error);

/* The level of a view that has positions. Check graph->memory.failed. */
onnx_level onnx_level_of_view(const onnx_level *own, const feature_view *view,
                              const onnx_value *cells);

#endif
