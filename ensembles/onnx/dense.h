/* Linear models and MLPs, step for step as ensembles/dense runs them, in the same precision. */
#ifndef COVEY_ENSEMBLES_ONNX_DENSE_H
#define COVEY_ENSEMBLES_ONNX_DENSE_H

#include "ensembles/onnx/level.h"

/* As learner_kind.onnx(), of a linear_model and of a network. */
onnx_value onnx_linear(onnx_level *level, const void *loaded);
onnx_value onnx_network(onnx_level *level, const void *loaded);

#endif
