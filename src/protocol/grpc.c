#include "src/protocol/grpc.h"

#include "src/base/text.h"
#include <generated/inference.pb-c.h>

#include <endian.h>
#include <string.h>

/* Unpacking may take this much for each byte, which is what a list of single letters needs. */
enum { UNPACKED_BYTES = 64, ALLOCATION_OVERHEAD = 80, LEAST_ALLOWANCE = 1 << 16 };

typedef struct {
    arena *memory;
    size_t left;
} allowance;

static void *allocate(void *user, size_t size)
{
    allowance *room = user;
    if (size >= room->left || room->left - size < ALLOCATION_OVERHEAD)
        return NULL;
    room->left -= size + ALLOCATION_OVERHEAD;
    return arena_alloc(room->memory, size, 1);
}

static void leave_to_arena(void *user, void *block)
{
    (void)user, (void)block;
}

static covey_status unpack(cursor body, const ProtobufCMessageDescriptor *type, arena *memory,
                           void **unpacked, covey_error *error)
{
    uint8_t is_compressed;
    cursor_copy(&body, &is_compressed, 1);
    size_t length = be32toh(cursor_u32(&body));
    if (body.failed || length != body.left || is_compressed)
        return BAD_INPUT(error, "the body must be one gRPC message, without compression");
    allowance room = {memory, LEAST_ALLOWANCE + UNPACKED_BYTES * length};
    *unpacked = protobuf_c_message_unpack(
        type, &(ProtobufCAllocator){allocate, leave_to_arena, &room}, length, body.next);
    if (memory->failed)
        return NO_MEMORY(error);
    return *unpacked ? COVEY_OK
                     : BAD_INPUT(error, "the message is not a valid %s", type->short_name);
}

static void pack(const ProtobufCMessage *message, buffer *body)
{
    size_t length = protobuf_c_message_get_packed_size(message);
    buffer_put(body, "", 1, 1);
    buffer_put_u32(body, htobe32((uint32_t)length));
    uint8_t *room = buffer_extend(body, length, 1);
    if (room)
        protobuf_c_message_pack(message, room);
}

static cursor join_texts(const Inference__Contents *listed, arena *memory)
{
    buffer joined = {0};
    for (size_t i = 0; i < listed->n_bytes_contents; i++)
        tensor_put_text(&joined, listed->bytes_contents[i].data, listed->bytes_contents[i].len);
    cursor data = {arena_copy(memory, joined.data, joined.size, 1), joined.size, false};
    memory->failed |= joined.failed;
    buffer_release(&joined);
    return data;
}

#define CONTENTS(field)                                                                  \
    (cursor)                                                                             \
    {                                                                                    \
        (const uint8_t *)listed->field, listed->n_##field * sizeof *listed->field, false \
    }

/* Narrow integers and truth values are listed as 32 bits. */
static cursor take_contents(const Inference__Contents *listed, tensor_type *type, arena *memory)
{
    switch (*type) {
    case TENSOR_BYTES:
        return join_texts(listed, memory);
    case TENSOR_FP64:
        return CONTENTS(fp64_contents);
    case TENSOR_FP32:
        return CONTENTS(fp32_contents);
    case TENSOR_FP16:
        return (cursor){0};
    case TENSOR_INT64:
        return CONTENTS(int64_contents);
    case TENSOR_UINT64:
        return CONTENTS(uint64_contents);
    case TENSOR_BOOL:
        *type = TENSOR_INT32;
        return CONTENTS(bool_contents);
    default:
        *type = *type >= TENSOR_INT8 ? TENSOR_INT32 : TENSOR_UINT32;
        return *type == TENSOR_INT32 ? CONTENTS(int_contents) : CONTENTS(uint_contents);
    }
}

/* The tensors of a message, and their raw contents. */
typedef struct {
    Inference__Tensor **tensors;
    size_t count;
    ProtobufCBinaryData *raw;
    size_t raw_count;
} tensor_list;

static covey_status read_tensors(tensor_list listed, arena *memory, infer_message *decoded,
                                 covey_error *error)
{
    if (listed.raw_count > 0 && listed.raw_count != listed.count)
        return BAD_INPUT(error, "the message has raw contents for %zu of its %zu tensors",
                         listed.raw_count, listed.count);
    decoded->tensor_count = listed.count;
    decoded->tensors = ARENA_ARRAY(memory, tensor, listed.count);
    for (size_t i = 0; !memory->failed && i < listed.count; i++) {
        const Inference__Tensor *given = listed.tensors[i];
        tensor *read = &decoded->tensors[i];
        TRY(tensor_describe(read, given->name, given->datatype, given->n_shape, given->shape,
                            error));
        read->is_raw = listed.raw_count > 0;
        if (read->is_raw)
            read->data = (cursor){listed.raw[i].data, listed.raw[i].len, false};
        else if (given->contents)
            read->data = take_contents(given->contents, &read->type, memory);
        if (!memory->failed)
            TRY(tensor_check(read, error));
    }
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

/* It is answered in the form that it has itself. */
static covey_status decode_request(cursor body, arena *memory, infer_message *decoded,
                                   covey_error *error)
{
    Inference__ModelInferRequest *given;
    TRY(unpack(body, &inference__model_infer_request__descriptor, memory, (void **)&given, error));
    *decoded = (infer_message){.model = given->model_name,
                               .version = given->model_version,
                               .id = given->id,
                               .wanted = ARENA_ARRAY(memory, wanted_output, given->n_outputs),
                               .wanted_count = given->n_outputs,
                               .wants_raw = given->n_raw_input_contents > 0};
    if (!text_is_utf8(given->id))
        return BAD_INPUT(error, "the id is not UTF-8");
    for (size_t i = 0; i < given->n_parameters; i++) {
        const Inference__Parameter *value = given->parameters[i]->value;
        if (strcmp(given->parameters[i]->key, UNBATCHED_PARAMETER) == 0 && value &&
            value->choice_case == INFERENCE__PARAMETER__CHOICE_BOOL_PARAM)
            decoded->is_unbatched = value->bool_param;
    }
    for (size_t i = 0; decoded->wanted && i < given->n_outputs; i++)
        decoded->wanted[i] = (wanted_output){given->outputs[i]->name, decoded->wants_raw};
    return read_tensors((tensor_list){given->inputs, given->n_inputs, given->raw_input_contents,
                                      given->n_raw_input_contents},
                        memory, decoded, error);
}

static covey_status decode_response(cursor body, arena *memory, infer_message *decoded,
                                    covey_error *error)
{
    Inference__ModelInferResponse *given;
    TRY(unpack(body, &inference__model_infer_response__descriptor, memory, (void **)&given, error));
    decoded->model = given->model_name;
    decoded->version = given->model_version;
    decoded->id = given->id;
    for (size_t i = 0; i < given->n_parameters; i++) {
        const Inference__Parameter *value = given->parameters[i]->value;
        if (strcmp(given->parameters[i]->key, COMPUTE_PARAMETER) == 0 && value &&
            value->choice_case == INFERENCE__PARAMETER__CHOICE_DOUBLE_PARAM)
            decoded->compute_seconds = value->double_param;
    }
    return read_tensors((tensor_list){given->outputs, given->n_outputs, given->raw_output_contents,
                                      given->n_raw_output_contents},
                        memory, decoded, error);
}

covey_status grpc_decode(cursor body, arena *memory, infer_message *decoded, covey_error *error)
{
    return (decoded->is_response ? decode_response : decode_request)(body, memory, decoded, error);
}

/* Those about the server have no fields, and so are this message too. */
covey_status grpc_decode_question(cursor body, arena *memory, infer_message *decoded,
                                  covey_error *error)
{
    Inference__ModelReadyRequest *given;
    TRY(unpack(body, &inference__model_ready_request__descriptor, memory, (void **)&given, error));
    *decoded = (infer_message){.model = given->name, .version = given->version};
    return COVEY_OK;
}

static Inference__Contents *list_contents(const tensor *listed, arena *memory)
{
    Inference__Contents made = INFERENCE__CONTENTS__INIT;
    cursor data = listed->data;
    if (listed->type == TENSOR_BYTES) {
        made.n_bytes_contents = tensor_count(listed);
        made.bytes_contents = ARENA_ARRAY(memory, ProtobufCBinaryData, made.n_bytes_contents);
    } else {
        made.n_fp64_contents = tensor_count(listed);
        made.fp64_contents = arena_copy(memory, data.next, data.left, 1);
    }
    for (size_t i = 0; made.bytes_contents && i < made.n_bytes_contents; i++) {
        cursor text = tensor_take_text(&data);
        made.bytes_contents[i] = (ProtobufCBinaryData){text.left, (uint8_t *)text.next};
    }
    return arena_copy(memory, &made, 1, sizeof made);
}

static Inference__Tensor *make_tensor(const char *name, const char *type, size_t rank,
                                      const int64_t *shape, arena *memory)
{
    Inference__Tensor made = INFERENCE__TENSOR__INIT;
    made.name = (char *)name;
    made.datatype = (char *)type;
    made.n_shape = rank;
    made.shape = arena_copy(memory, shape, rank, sizeof *shape);
    return arena_copy(memory, &made, 1, sizeof made);
}

static tensor_list list_tensors(const infer_message *message, arena *memory)
{
    size_t count = message->tensor_count;
    tensor_list listed = {ARENA_ARRAY(memory, Inference__Tensor *, count), count,
                          ARENA_ARRAY(memory, ProtobufCBinaryData, count), 0};
    for (size_t i = 0; !memory->failed && i < count; i++) {
        const tensor *each = &message->tensors[i];
        listed.tensors[i] =
            make_tensor(each->name, tensor_type_name(each->type), each->rank, each->shape, memory);
        if (each->is_raw)
            listed.raw[listed.raw_count++] =
                (ProtobufCBinaryData){each->data.left, (uint8_t *)each->data.next};
        else if (listed.tensors[i])
            listed.tensors[i]->contents = list_contents(each, memory);
    }
    return listed;
}

static void pack_request(const infer_message *message, tensor_list listed, buffer *body)
{
    Inference__Parameter unbatched = INFERENCE__PARAMETER__INIT;
    unbatched.choice_case = INFERENCE__PARAMETER__CHOICE_BOOL_PARAM;
    unbatched.bool_param = message->is_unbatched;
    Inference__ModelInferRequest__ParametersEntry
        entry = INFERENCE__MODEL_INFER_REQUEST__PARAMETERS_ENTRY__INIT,
        *entries = &entry;
    entry.key = UNBATCHED_PARAMETER;
    entry.value = &unbatched;
    Inference__ModelInferRequest made = INFERENCE__MODEL_INFER_REQUEST__INIT;
    made.parameters = &entries;
    made.n_parameters = 1;
    made.model_name = (char *)message->model;
    made.model_version = (char *)message->version;
    made.id = (char *)message->id;
    made.inputs = listed.tensors;
    made.n_inputs = listed.count;
    made.raw_input_contents = listed.raw;
    made.n_raw_input_contents = listed.raw_count;
    pack(&made.base, body);
}

static void pack_response(const infer_message *message, tensor_list listed, buffer *body)
{
    Inference__Parameter seconds = INFERENCE__PARAMETER__INIT;
    seconds.choice_case = INFERENCE__PARAMETER__CHOICE_DOUBLE_PARAM;
    seconds.double_param = message->compute_seconds;
    Inference__ModelInferResponse__ParametersEntry
        entry = INFERENCE__MODEL_INFER_RESPONSE__PARAMETERS_ENTRY__INIT,
        *entries = &entry;
    entry.key = COMPUTE_PARAMETER;
    entry.value = &seconds;
    Inference__ModelInferResponse made = INFERENCE__MODEL_INFER_RESPONSE__INIT;
    made.model_name = (char *)message->model;
    made.model_version = (char *)message->version;
    made.id = (char *)message->id;
    made.parameters = &entries;
    made.n_parameters = 1;
    made.outputs = listed.tensors;
    made.n_outputs = listed.count;
    made.raw_output_contents = listed.raw;
    made.n_raw_output_contents = listed.raw_count;
    pack(&made.base, body);
}

void grpc_encode(const infer_message *message, buffer *body)
{
    arena memory = {0};
    tensor_list listed = list_tensors(message, &memory);
    if (!memory.failed)
        (message->is_response ? pack_response : pack_request)(message, listed, body);
    body->failed |= memory.failed;
    arena_release(&memory);
}

static char *text_of(const json_t *object, const char *key)
{
    return (char *)json_string_value(json_object_get(object, key));
}

static char *first_text_of(const json_t *object, const char *key)
{
    return (char *)json_string_value(json_array_get(json_object_get(object, key), 0));
}

/* The three answers are the same message. */
void grpc_encode_truth(const json_t *answer, buffer *body)
{
    Inference__ServerLiveResponse made = INFERENCE__SERVER_LIVE_RESPONSE__INIT;
    made.live = json_is_true(json_object_get(answer, "live")) ||
                json_is_true(json_object_get(answer, "ready"));
    pack(&made.base, body);
}

void grpc_encode_server(const json_t *answer, buffer *body)
{
    Inference__ServerMetadataResponse made = INFERENCE__SERVER_METADATA_RESPONSE__INIT;
    char *extension = first_text_of(answer, "extensions");
    made.name = text_of(answer, "name");
    made.version = text_of(answer, "version");
    made.extensions = &extension;
    made.n_extensions = 1;
    pack(&made.base, body);
}

static Inference__Tensor **describe_tensors(const json_t *listed, size_t *count, arena *memory)
{
    *count = json_array_size(listed);
    Inference__Tensor **tensors = ARENA_ARRAY(memory, Inference__Tensor *, *count);
    for (size_t i = 0; tensors && i < *count; i++) {
        const json_t *each = json_array_get(listed, i), *shape = json_object_get(each, "shape");
        int64_t sizes[TENSOR_RANK_LIMIT] = {json_integer_value(json_array_get(shape, 0)),
                                            json_integer_value(json_array_get(shape, 1))};
        tensors[i] = make_tensor(text_of(each, "name"), text_of(each, "datatype"),
                                 json_array_size(shape), sizes, memory);
    }
    return tensors;
}

void grpc_encode_model(const json_t *answer, buffer *body)
{
    typedef Inference__ModelMetadataResponse__PropertiesEntry property;
    arena memory = {0};
    Inference__ModelMetadataResponse made = INFERENCE__MODEL_METADATA_RESPONSE__INIT;
    char *version = first_text_of(answer, "versions");
    json_t *properties = json_object_get(answer, "properties");
    made.name = text_of(answer, "name");
    made.versions = &version;
    made.n_versions = 1;
    made.platform = text_of(answer, "platform");
    made.inputs = describe_tensors(json_object_get(answer, "inputs"), &made.n_inputs, &memory);
    made.outputs = describe_tensors(json_object_get(answer, "outputs"), &made.n_outputs, &memory);
    made.properties = ARENA_ARRAY(&memory, property *, json_object_size(properties));
    for (void *at = json_object_iter(properties); at && !memory.failed;
         at = json_object_iter_next(properties, at)) {
        property entry = INFERENCE__MODEL_METADATA_RESPONSE__PROPERTIES_ENTRY__INIT;
        entry.key = (char *)json_object_iter_key(at);
        entry.value = text_of(properties, entry.key);
        made.properties[made.n_properties++] = arena_copy(&memory, &entry, 1, sizeof entry);
    }
    if (!memory.failed)
        pack(&made.base, body);
    body->failed |= memory.failed;
    arena_release(&memory);
}
