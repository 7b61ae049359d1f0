/* A whole ensemble as one ONNX model. docs/export.md describes its inputs and outputs. */
#ifndef COVEY_ENSEMBLES_ONNX_EXPORT_H
#define COVEY_ENSEMBLES_ONNX_EXPORT_H

#include "ensembles/model.h"

/* `*metadata` gets the JSON text that the file holds too. The caller frees it, also on failure. */
covey_status onnx_export(const covey_model *model, const file *target, char **metadata,
                         covey_error *error);

#endif
