#include "ensembles/onnx/graph.h"

#include <generated/onnx.pb-c.h>

enum { IR_VERSION = 7 };

#define LARGEST_FILE ((uint64_t)INT32_MAX)
#define ML_DOMAIN "ai.onnx.ml"

/* protobuf-c has no const in its messages, hence the casts below, but packing only reads them. */
static void append(onnx_graph *graph, const Onnx__Graph *piece)
{
    if (graph->memory.failed)
        return;
    size_t size = onnx__graph__get_packed_size(piece);
    graph->size += size;
    uint8_t *room = graph->size <= LARGEST_FILE ? buffer_extend(&graph->packed, size, 1) : NULL;
    if (room)
        onnx__graph__pack(piece, room);
}

static onnx_value new_name(onnx_graph *graph)
{
    return arena_printf(&graph->memory, "%s%zu", graph->prefix, graph->name_count++);
}

static Onnx__Attribute attribute_message(const onnx_attribute *given)
{
    Onnx__Attribute message = ONNX__ATTRIBUTE__INIT;
    message.name = (char *)given->name;
    if (!given->items) {
        message.type = ONNX__ATTRIBUTE__TYPE__INTEGER;
        message.has_integer = true;
        message.integer = given->integer;
    } else if (given->type == ONNX_FLOAT) {
        message.type = ONNX__ATTRIBUTE__TYPE__FLOATS;
        message.floats = (float *)given->items;
        message.n_floats = given->count;
    } else if (given->type == ONNX_STRING) {
        message.type = ONNX__ATTRIBUTE__TYPE__TEXTS;
        message.texts = (char **)given->items;
        message.n_texts = given->count;
    } else {
        message.type = ONNX__ATTRIBUTE__TYPE__INTEGERS;
        message.integers = (int64_t *)given->items;
        message.n_integers = given->count;
    }
    return message;
}

typedef struct {
    const char *name, *domain;
    const onnx_value *inputs;
    size_t input_count;
    const onnx_attribute *attributes;
    size_t attribute_count;
    const char *output; /* NULL to have a name made up */
} node_request;

static onnx_value add_node(onnx_graph *graph, node_request request)
{
    size_t count = request.attribute_count;
    Onnx__Attribute *attributes = ARENA_ARRAY(&graph->memory, Onnx__Attribute, count);
    Onnx__Node node = ONNX__NODE__INIT;
    node.attributes = ARENA_ARRAY(&graph->memory, Onnx__Attribute *, count);
    node.output = (char *)(request.output ? request.output : new_name(graph));
    if (graph->memory.failed)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        attributes[i] = attribute_message(&request.attributes[i]);
        node.attributes[node.n_attributes++] = &attributes[i];
    }
    node.operator_name = (char *)request.name;
    node.domain = (char *)request.domain;
    node.inputs = (char **)request.inputs;
    node.n_inputs = request.input_count;
    Onnx__Graph piece = ONNX__GRAPH__INIT;
    piece.node = &node;
    append(graph, &piece);
    return node.output;
}

onnx_value onnx_apply_with(onnx_graph *graph, const char *name, const char *attribute,
                           int64_t integer, const onnx_value *inputs, size_t input_count)
{
    onnx_attribute only = {.name = attribute, .integer = integer};
    return add_node(graph, (node_request){.name = name,
                                          .inputs = inputs,
                                          .input_count = input_count,
                                          .attributes = &only,
                                          .attribute_count = attribute ? 1 : 0});
}

onnx_value onnx_apply_ml(onnx_graph *graph, const char *name, onnx_value input,
                         const onnx_attribute *attributes, size_t attribute_count)
{
    return add_node(graph,
                    (node_request){name, ML_DOMAIN, &input, 1, attributes, attribute_count, NULL});
}

onnx_value onnx_cast(onnx_graph *graph, onnx_value value, onnx_type type)
{
    return ONNX_APPLY_WITH(graph, "Cast", "to", type, value);
}

onnx_value onnx_join(onnx_graph *graph, const onnx_value *parts, size_t count)
{
    onnx_value *present = ARENA_ARRAY(&graph->memory, onnx_value, count);
    if (graph->memory.failed)
        return NULL;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (parts[i])
            present[kept++] = parts[i];
    if (kept <= 1)
        return kept == 1 ? present[0] : NULL;
    return onnx_apply_with(graph, "Concat", "axis", 1, present, kept);
}

onnx_value onnx_accumulate(onnx_graph *graph, onnx_value total, onnx_value term)
{
    return total ? ONNX_APPLY(graph, "Add", total, term) : term;
}

static onnx_value constant(onnx_graph *graph, onnx_type type, const void *items, size_t rank,
                           const int64_t *sizes)
{
    Onnx__Tensor tensor = ONNX__TENSOR__INIT;
    tensor.name = (char *)new_name(graph);
    tensor.element_type = type;
    tensor.sizes = (int64_t *)sizes;
    tensor.n_sizes = rank;
    tensor.elements.data = (uint8_t *)items;
    tensor.elements.len = type == ONNX_FLOAT ? sizeof(float) : sizeof(double);
    for (size_t i = 0; i < rank; i++)
        tensor.elements.len *= (size_t)sizes[i];
    Onnx__Graph piece = ONNX__GRAPH__INIT;
    piece.constant = &tensor;
    append(graph, &piece);
    return tensor.name;
}

onnx_value onnx_matrix(onnx_graph *graph, onnx_type type, const void *items, size_t rows,
                       size_t columns)
{
    return constant(graph, type, items, 2, (int64_t[]){(int64_t)rows, (int64_t)columns});
}

onnx_value onnx_vector(onnx_graph *graph, onnx_type type, const void *items, size_t count)
{
    return constant(graph, type, items, 1, (int64_t[]){(int64_t)count});
}

onnx_value onnx_float(onnx_graph *graph, float number)
{
    return constant(graph, ONNX_FLOAT, &number, 0, NULL);
}

onnx_value onnx_double(onnx_graph *graph, double number)
{
    return constant(graph, ONNX_DOUBLE, &number, 0, NULL);
}

onnx_value onnx_integer(onnx_graph *graph, int64_t number)
{
    return constant(graph, ONNX_INT64, &number, 0, NULL);
}

onnx_value onnx_column_axis(onnx_graph *graph)
{
    return onnx_vector(graph, ONNX_INT64, (int64_t[]){1}, 1);
}

static void declare_port(onnx_graph *graph, bool is_input, const char *name, onnx_type type,
                         size_t width)
{
    Onnx__Dimension rows = ONNX__DIMENSION__INIT, columns = ONNX__DIMENSION__INIT;
    rows.symbol = "rows";
    columns.has_size = true;
    columns.size = (int64_t)width;
    Onnx__Shape shape = ONNX__SHAPE__INIT;
    shape.dimensions = (Onnx__Dimension *[]){&rows, &columns};
    shape.n_dimensions = width > 0 ? 2 : 1;
    Onnx__TensorType tensor = ONNX__TENSOR_TYPE__INIT;
    tensor.element_type = type;
    tensor.shape = &shape;
    Onnx__PortType port_type = ONNX__PORT_TYPE__INIT;
    port_type.tensor = &tensor;
    Onnx__Port port = ONNX__PORT__INIT;
    port.name = (char *)name;
    port.type = &port_type;
    Onnx__Graph piece = ONNX__GRAPH__INIT;
    *(is_input ? &piece.input : &piece.output) = &port;
    append(graph, &piece);
}

void onnx_input(onnx_graph *graph, const char *name, onnx_type type)
{
    declare_port(graph, true, name, type, 0);
}

void onnx_output(onnx_graph *graph, const char *name, onnx_value value, onnx_type type,
                 size_t width)
{
    add_node(graph, (node_request){
                        .name = "Identity", .inputs = &value, .input_count = 1, .output = name});
    declare_port(graph, false, name, type, width);
}

typedef struct {
    ProtobufCBuffer base;
    const file *target;
    uint64_t offset;
    covey_status status;
    covey_error *error;
} file_sink;

static void write_bytes(ProtobufCBuffer *base, size_t size, const uint8_t *bytes)
{
    file_sink *sink = (file_sink *)base;
    if (sink->status == COVEY_OK)
        sink->status = file_write(sink->target, sink->offset, bytes, size, sink->error);
    sink->offset += size;
}

static covey_status write_model(const Onnx__Model *model, const file *target, covey_error *error)
{
    size_t size = onnx__model__get_packed_size(model);
    if (size > LARGEST_FILE)
        return BAD_INPUT(error,
                         "this model would take %.2f GiB as ONNX, whose files must stay under 2 "
                         "GiB. Train fewer or smaller members, or with fewer --folds.",
                         (double)size / 0x1p30);
    file_sink sink = {.base = {write_bytes}, .target = target, .error = error};
    onnx__model__pack_to_buffer(model, &sink.base);
    return sink.status;
}

covey_status onnx_write(onnx_graph *graph, const char *metadata, const file *target,
                        covey_error *error)
{
    Onnx__Graph title = ONNX__GRAPH__INIT;
    title.name = "covey";
    append(graph, &title);
    if (graph->memory.failed || graph->packed.failed)
        return NO_MEMORY(error);

    Onnx__OperatorSet standard = ONNX__OPERATOR_SET__INIT, ml = ONNX__OPERATOR_SET__INIT;
    standard.domain = "";
    standard.version = ONNX_OPSET;
    ml.domain = ML_DOMAIN;
    ml.version = ONNX_ML_OPSET;
    Onnx__Property property = ONNX__PROPERTY__INIT;
    property.key = "covey";
    property.value = (char *)metadata;

    Onnx__Model model = ONNX__MODEL__INIT;
    model.ir_version = IR_VERSION;
    model.producer_name = "covey";
    model.producer_version = PACKAGE_VERSION;
    model.graph = (ProtobufCBinaryData){graph->size, graph->packed.data};
    model.operator_sets = (Onnx__OperatorSet *[]){&standard, &ml};
    model.n_operator_sets = 2;
    model.metadata = (Onnx__Property *[]){&property};
    model.n_metadata = 1;
    return write_model(&model, target, error);
}

void onnx_release(onnx_graph *graph)
{
    arena_release(&graph->memory);
    buffer_release(&graph->packed);
}
