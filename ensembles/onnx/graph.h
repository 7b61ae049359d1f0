/* An ONNX graph under construction, and its file.
 *
 * Each piece is packed as it is added, so nothing is borrowed. A failure is remembered, values may
 * then be NULL, and onnx_write() reports it. A zeroed graph with a `prefix` is empty.
 */
#ifndef COVEY_ENSEMBLES_ONNX_GRAPH_H
#define COVEY_ENSEMBLES_ONNX_GRAPH_H

#include "src/base/buffer.h"
#include "src/base/files.h"

enum { ONNX_OPSET = 13, ONNX_ML_OPSET = 2 };

/* As the format numbers them. */
typedef enum { ONNX_FLOAT = 1, ONNX_INT64 = 7, ONNX_STRING = 8, ONNX_DOUBLE = 11 } onnx_type;

/* The name of a tensor. It lives as long as its graph. */
typedef const char *onnx_value;

typedef struct {
    const char *prefix; /* of the names that the graph makes up; no input's name starts with it */
    arena memory;       /* for those names, and for callers' small arrays */
    buffer packed;
    size_t name_count;
    uint64_t size; /* counted on past what a file can hold, for the message */
} onnx_graph;

/* A list of floats, int64_t or `const char *`; or, without `items`, one integer. */
typedef struct {
    const char *name;
    int64_t integer;
    onnx_type type;
    const void *items;
    size_t count;
} onnx_attribute;

/* An operator of the domain ai.onnx.ml. */
onnx_value onnx_apply_ml(onnx_graph *graph, const char *name, onnx_value input,
                         const onnx_attribute *attributes, size_t attribute_count);

/* An operator with no attributes, or with one integer, on the values that follow. */
#define ONNX_APPLY(graph, name, ...) ONNX_APPLY_WITH(graph, name, NULL, 0, __VA_ARGS__)
#define ONNX_APPLY_WITH(graph, name, attribute, integer, ...)                     \
    onnx_apply_with(graph, name, attribute, integer, (onnx_value[]){__VA_ARGS__}, \
                    sizeof((onnx_value[]){__VA_ARGS__}) / sizeof(onnx_value))
onnx_value onnx_apply_with(onnx_graph *graph, const char *name, const char *attribute,
                           int64_t integer, const onnx_value *inputs, size_t input_count);

onnx_value onnx_cast(onnx_graph *graph, onnx_value value, onnx_type type);

/* Matrices side by side. NULL parts are left out, and the result is NULL if all are. */
onnx_value onnx_join(onnx_graph *graph, const onnx_value *parts, size_t count);

/* The sum of two values; `total` may be NULL, for none. */
onnx_value onnx_accumulate(onnx_graph *graph, onnx_value total, onnx_value term);

/* Constants. Their elements are numbers, row after row. */
onnx_value onnx_matrix(onnx_graph *graph, onnx_type type, const void *items, size_t rows,
                       size_t columns);
onnx_value onnx_vector(onnx_graph *graph, onnx_type type, const void *items, size_t count);
onnx_value onnx_float(onnx_graph *graph, float number);
onnx_value onnx_double(onnx_graph *graph, double number);
onnx_value onnx_integer(onnx_graph *graph, int64_t number);

/* The list of axes that names the second, as Unsqueeze and ReduceSum take it. */
onnx_value onnx_column_axis(onnx_graph *graph);

/* Declares an input of shape [rows]. */
void onnx_input(onnx_graph *graph, const char *name, onnx_type type);

/* Gives out `value` under `name`. Its shape is [rows, width], or [rows] if `width` is 0. */
void onnx_output(onnx_graph *graph, const char *name, onnx_value value, onnx_type type,
                 size_t width);

/* Writes a model that has `metadata` under the key "covey". Refuses one past protobuf's 2 GiB. */
covey_status onnx_write(onnx_graph *graph, const char *metadata, const file *target,
                        covey_error *error);

void onnx_release(onnx_graph *graph);

#endif
