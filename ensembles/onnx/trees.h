/* Trees as a TreeEnsembleRegressor. That compares floats, so it is given bins, found in double. */
#ifndef COVEY_ENSEMBLES_ONNX_TREES_H
#define COVEY_ENSEMBLES_ONNX_TREES_H

#include "ensembles/onnx/level.h"

/* As learner_kind.onnx(), of a tree_model. */
onnx_value onnx_trees(onnx_level *level, const void *loaded);

#endif
