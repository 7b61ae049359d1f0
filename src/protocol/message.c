#include "src/protocol/message.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size; /* of an element; for BYTES, of its length */
} types[TENSOR_TYPE_COUNT] = {{"BOOL", 1},   {"UINT8", 1}, {"UINT16", 2}, {"UINT32", 4},
                              {"UINT64", 8}, {"INT8", 1},  {"INT16", 2},  {"INT32", 4},
                              {"INT64", 8},  {"FP16", 2},  {"FP32", 4},   {"FP64", 8},
                              {"BYTES", 4}};

const char *tensor_type_name(tensor_type type)
{
    return types[type].name;
}

covey_status tensor_describe(tensor *made, const char *name, const char *type, size_t rank,
                             const int64_t *shape, covey_error *error)
{
    *made = (tensor){.name = name, .rank = rank};
    while (made->type < TENSOR_TYPE_COUNT && strcmp(types[made->type].name, type) != 0)
        made->type++;
    if (made->type == TENSOR_TYPE_COUNT)
        return BAD_INPUT(
            error,
            "\"%.100s\" has the datatype \"%.20s\". Send FP64 for numbers, and BYTES for text.",
            name, type);
    bool is_sound = rank >= 1 && rank <= TENSOR_RANK_LIMIT;
    for (size_t i = 0; is_sound && i < rank; i++)
        is_sound = (made->shape[i] = shape[i]) >= 0;
    return is_sound ? COVEY_OK
                    : BAD_INPUT(error, "\"%.100s\" needs the shape [rows], with the number of rows",
                                name);
}

size_t tensor_count(const tensor *counted)
{
    return size_product((size_t)counted->shape[0],
                        counted->rank > 1 ? (size_t)counted->shape[1] : 1);
}

void tensor_put_text(buffer *data, const void *text, size_t length)
{
    buffer_put_u32(data, (uint32_t)length);
    buffer_put(data, text, length, 1);
}

cursor tensor_take_text(cursor *data)
{
    size_t length = cursor_u32(data);
    const uint8_t *text = cursor_take(data, length, 1);
    return (cursor){text, data->failed ? 0 : length, data->failed};
}

covey_status tensor_check(const tensor *checked, covey_error *error)
{
    size_t count = tensor_count(checked);
    cursor data = checked->data;
    if (checked->type != TENSOR_BYTES && count > 0)
        cursor_take(&data, count, types[checked->type].size);
    for (size_t i = 0; checked->type == TENSOR_BYTES && i < count && !data.failed; i++)
        tensor_take_text(&data);
    if (cursor_finished(&data))
        return COVEY_OK;
    return BAD_INPUT(error,
                     "the data of \"%.100s\" are not the %zu values of its shape and datatype",
                     checked->name, count);
}

/* IEEE's binary16 has a sign, 5 bits of exponent and 10 of fraction. */
static double widen_half(uint16_t bits)
{
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(1024 + fraction, exponent - 25);
    return bits >> 15 ? -size : size;
}

static double take_number(cursor *data, tensor_type type)
{
    union {
        uint64_t whole;
        float single;
        double real;
    } value = {0};
    size_t size = types[type].size, unused_bits = 64 - 8 * size;
    cursor_copy(data, &value, size);
    if (type >= TENSOR_FP16)
        return type == TENSOR_FP64   ? value.real
               : type == TENSOR_FP32 ? value.single
                                     : widen_half((uint16_t)value.whole);
    if (type >= TENSOR_INT8)
        return (double)((int64_t)(value.whole << unused_bits) >> unused_bits);
    return type == TENSOR_BOOL ? value.whole != 0 : (double)value.whole;
}

covey_status tensor_to_cells(const tensor *source, covey_cell *cells, size_t stride, arena *memory,
                             covey_error *error)
{
    size_t count = tensor_count(source);
    cursor data = source->data;
    if (source->type != TENSOR_BYTES) {
        for (size_t i = 0; i < count; i++)
            cells[i * stride] = (covey_cell){take_number(&data, source->type), NULL};
        return COVEY_OK;
    }
    char *room = ARENA_ARRAY(memory, char, data.left); /* an ending zero is shorter than a length */
    if (!room)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        cursor text = tensor_take_text(&data);
        if (memchr(text.next, 0, text.left))
            return BAD_INPUT(error, "row %zu of \"%.100s\" has a zero byte. Send text as UTF-8.",
                             i + 1, source->name);
        cells[i * stride] = (covey_cell){NAN, memcpy(room, text.next, text.left)};
        room += text.left + 1;
    }
    return COVEY_OK;
}
