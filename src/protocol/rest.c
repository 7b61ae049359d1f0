#include "src/protocol/rest.h"

#include "src/base/json.h"

#include <string.h>

typedef struct {
    cursor raw; /* what is left of the data after the JSON */
    arena *memory;
    buffer values;
} rest_reader;

static const char *tensors_key(const infer_message *message)
{
    return message->is_response ? "outputs" : "inputs";
}

static const json_t *parameter_of(const json_t *object, const char *name)
{
    return json_object_get(json_object_get(object, "parameters"), name);
}

/* Empty unless it is text; NULL without memory. */
static const char *copy_text(const json_t *object, const char *key, arena *memory)
{
    const json_t *text = json_object_get(object, key);
    return json_is_string(text)
               ? arena_copy(memory, json_string_value(text), json_string_length(text) + 1, 1)
               : "";
}

static bool put_value(const json_t *value, tensor_type type, buffer *values)
{
    if (type == TENSOR_BYTES)
        tensor_put_text(values, json_string_value(value), json_string_length(value));
    else
        buffer_put_f64(values,
                       json_is_boolean(value) ? json_is_true(value) : json_number_or_nan(value));
    return json_is_null(value) ||
           (type == TENSOR_BYTES ? json_is_string(value)
                                 : json_is_number(value) || json_is_boolean(value));
}

/* They may be flat, or nested by rows. Numbers of any type become FP64. */
static covey_status read_values(rest_reader *reader, const json_t *data, tensor *read,
                                covey_error *error)
{
    bool fits = json_is_array(data);
    reader->values.size = 0;
    for (size_t i = 0; fits && i < json_array_size(data); i++) {
        const json_t *item = json_array_get(data, i);
        fits = json_is_array(item) || put_value(item, read->type, &reader->values);
        for (size_t k = 0; fits && k < json_array_size(item); k++)
            fits = put_value(json_array_get(item, k), read->type, &reader->values);
    }
    if (!fits)
        return BAD_INPUT(error,
                         "\"%.100s\" is %s, so its \"data\" must be a list of %s, with null where "
                         "one is missing",
                         read->name, tensor_type_name(read->type),
                         read->type == TENSOR_BYTES ? "strings" : "numbers");
    read->type = read->type == TENSOR_BYTES ? TENSOR_BYTES : TENSOR_FP64;
    read->data = (cursor){arena_copy(reader->memory, reader->values.data, reader->values.size, 1),
                          reader->values.size, false};
    return reader->values.failed || !read->data.next ? NO_MEMORY(error) : COVEY_OK;
}

/* -1 unless it is a whole number that a double holds. */
static int64_t whole_of(const json_t *value)
{
    double number = json_number_or_nan(value);
    return number >= 0 && number < 0x1p53 && number == floor(number) ? (int64_t)number : -1;
}

static covey_status read_tensor(rest_reader *reader, const json_t *described, tensor *read,
                                covey_error *error)
{
    const char *name = copy_text(described, "name", reader->memory);
    const char *type = json_string_value(json_object_get(described, "datatype"));
    const json_t *shape = json_object_get(described, "shape");
    if (!name)
        return NO_MEMORY(error);
    if (!*name || !type)
        return BAD_INPUT(error,
                         "each tensor needs a \"name\", a \"datatype\", a \"shape\" and \"data\"");
    int64_t sizes[TENSOR_RANK_LIMIT] = {whole_of(json_array_get(shape, 0)),
                                        whole_of(json_array_get(shape, 1))};
    TRY(tensor_describe(read, name, type, json_array_size(shape), sizes, error));
    const json_t *raw_size = parameter_of(described, "binary_data_size");
    read->is_raw = raw_size != NULL;
    if (read->is_raw) {
        size_t size = (size_t)whole_of(raw_size);
        read->data = (cursor){cursor_take(&reader->raw, size, 1), size, false};
        if (reader->raw.failed)
            return BAD_INPUT(error, "the body ends before the binary_data_size of \"%.100s\"",
                             name);
    } else {
        TRY(read_values(reader, json_object_get(described, "data"), read, error));
    }
    return tensor_check(read, error);
}

static covey_status read_wanted(const json_t *root, arena *memory, infer_message *decoded,
                                covey_error *error)
{
    const json_t *listed = json_object_get(root, "outputs");
    if (listed && !json_is_array(listed) && !json_is_null(listed))
        return BAD_INPUT(error, "\"outputs\" must be a list, as in [{\"name\": \"prediction\"}]");
    decoded->wants_raw = json_is_true(parameter_of(root, "binary_data_output"));
    decoded->is_unbatched = json_is_true(parameter_of(root, UNBATCHED_PARAMETER));
    decoded->wanted_count = json_array_size(listed);
    decoded->wanted = ARENA_ARRAY(memory, wanted_output, decoded->wanted_count);
    for (size_t i = 0; decoded->wanted && i < decoded->wanted_count; i++) {
        const json_t *each = json_array_get(listed, i), *is_raw = parameter_of(each, "binary_data");
        decoded->wanted[i] = (wanted_output){copy_text(each, "name", memory),
                                             is_raw ? json_is_true(is_raw) : decoded->wants_raw};
    }
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

static covey_status read_message(rest_reader *reader, const json_t *root, infer_message *decoded,
                                 covey_error *error)
{
    const json_t *listed = json_object_get(root, tensors_key(decoded)),
                 *id = json_object_get(root, "id");
    if (!json_is_array(listed))
        return BAD_INPUT(error, "the body must be an object with a list of \"%s\"",
                         tensors_key(decoded));
    if (id && !json_is_string(id) && !json_is_null(id))
        return BAD_INPUT(error, "the \"id\" must be a string");
    decoded->id = copy_text(root, "id", reader->memory);
    decoded->model = copy_text(root, "model_name", reader->memory);
    decoded->version = copy_text(root, "model_version", reader->memory);
    decoded->compute_seconds = json_number_value(parameter_of(root, COMPUTE_PARAMETER));
    decoded->tensor_count = json_array_size(listed);
    decoded->tensors = ARENA_ARRAY(reader->memory, tensor, decoded->tensor_count);
    if (reader->memory->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < decoded->tensor_count; i++)
        TRY(read_tensor(reader, json_array_get(listed, i), &decoded->tensors[i], error));
    if (reader->raw.left > 0)
        return BAD_INPUT(error, "the body has %zu bytes that belong to no tensor",
                         reader->raw.left);
    return decoded->is_response ? COVEY_OK : read_wanted(root, reader->memory, decoded, error);
}

covey_status rest_decode(cursor body, size_t json_length, arena *memory, infer_message *decoded,
                         covey_error *error)
{
    size_t length = json_length > 0 ? json_length : body.left;
    if (length == 0)
        return BAD_INPUT(error, "the body is empty");
    const char *text = cursor_take(&body, length, 1);
    if (!text)
        return BAD_INPUT(error, "the body is shorter than its " JSON_LENGTH_HEADER);
    json_error_t fault;
    json_t *root = json_loadb(text, length, JSON_DECODE_INT_AS_REAL, &fault);
    if (!root)
        return BAD_INPUT(error, "the body is not JSON in UTF-8: %s, at byte %d%s", fault.text,
                         fault.position,
                         strstr(fault.text, "'NaN'") ? ". Write null for a missing value." : "");
    rest_reader reader = {.raw = body, .memory = memory};
    covey_status status = read_message(&reader, root, decoded, error);
    buffer_release(&reader.values);
    json_decref(root);
    return status;
}

static json_t *list_values(const tensor *listed)
{
    json_t *values = json_array();
    for (cursor data = listed->data; values && data.left > 0;) {
        cursor text = listed->type == TENSOR_BYTES ? tensor_take_text(&data) : (cursor){0};
        json_push(&values, text.next ? json_stringn((const char *)text.next, text.left)
                                     : json_finite(cursor_f64(&data)));
    }
    return values;
}

static json_t *describe_tensor(const tensor *each)
{
    json_t *shape = json_array();
    for (size_t i = 0; i < each->rank; i++)
        json_push(&shape, json_integer(each->shape[i]));
    return json_pack("{ss ss so so}", "name", each->name, "datatype", tensor_type_name(each->type),
                     "shape", shape, each->is_raw ? "parameters" : "data",
                     each->is_raw
                         ? json_pack("{sI}", "binary_data_size", (json_int_t)each->data.left)
                         : list_values(each));
}

static int put_part(const char *text, size_t size, void *body)
{
    buffer_put(body, text, size, 1);
    return 0;
}

void rest_put_json(json_t *value, buffer *body)
{
    if (!value || json_dump_callback(value, put_part, body, JSON_COMPACT) != 0)
        body->failed = true;
    json_decref(value);
}

static const char *or_null(const char *text)
{
    return text && *text ? text : NULL;
}

size_t rest_encode(const infer_message *message, buffer *body)
{
    json_t *tensors = json_array();
    for (size_t i = 0; i < message->tensor_count; i++)
        json_push(&tensors, describe_tensor(&message->tensors[i]));
    bool is_response = message->is_response, has_raw = false;
    rest_put_json(
        json_pack("{ss* ss* ss* so so}", "model_name", is_response ? message->model : NULL,
                  "model_version", is_response ? message->version : NULL, "id",
                  or_null(message->id), "parameters",
                  is_response ? json_pack("{sf}", COMPUTE_PARAMETER, message->compute_seconds)
                              : json_pack("{sb sb}", "binary_data_output", message->wants_raw,
                                          UNBATCHED_PARAMETER, message->is_unbatched),
                  tensors_key(message), tensors),
        body);
    size_t json_length = body->size;
    for (const tensor *each = message->tensors; each < message->tensors + message->tensor_count;
         each++) {
        has_raw |= each->is_raw;
        buffer_put(body, each->data.next, each->is_raw ? each->data.left : 0, 1);
    }
    return has_raw ? json_length : 0;
}
