#include "src/telemetry/page/packing.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum { SIGN_AND_EXPONENT_BITS = 12, DEFLATE_MEMORY_LEVEL = 8 };

static json_t *base64(const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    buffer text = {0};
    size_t length = divide_up(size * 8, 6); /* browsers need no padding */
    char *out = buffer_extend(&text, length, 1);
    for (size_t i = 0; out && i < length; i++) {
        size_t at = i * 6 / 8;
        unsigned pair = (unsigned)bytes[at] << 8 | (at + 1 < size ? bytes[at + 1] : 0U);
        out[i] = digits[pair >> (10 - i * 6 % 8) & 63];
    }
    json_t *encoded = out ? json_stringn_nocheck(out, length) : NULL;
    buffer_release(&text);
    return encoded;
}

static json_t *pack_bytes(const buffer *bytes, int strategy)
{
    z_stream stream = {.next_in = bytes->data, .avail_in = (uInt)bytes->size};
    if (bytes->failed || bytes->size > INT_MAX ||
        deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS, DEFLATE_MEMORY_LEVEL,
                     strategy) != Z_OK)
        return NULL;
    buffer packed = {0};
    stream.avail_out = (uInt)deflateBound(&stream, bytes->size);
    stream.next_out = buffer_extend(&packed, stream.avail_out, 1);
    bool done = stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    json_t *encoded = done ? base64(packed.data, stream.total_out) : NULL;
    deflateEnd(&stream);
    buffer_release(&packed);
    return encoded;
}

json_t *pack_text(const buffer *text)
{
    return json_pack("{so}", "packedText", pack_bytes(text, Z_DEFAULT_STRATEGY));
}

static uint64_t rounded_bits(double value, precision bits)
{
    uint64_t word, unit = UINT64_C(1) << (PRECISION_EXACT - bits);
    value = isnan(value) ? NAN : value; /* a payload could be rounded into a number */
    memcpy(&word, &value, sizeof word);
    return (word + unit / 2) & ~(unit - 1);
}

/* The number of planes, then every number's highest byte, then every second one, and so on.
 * Neighbours tend to share their high bytes, which so become runs. */
static json_t *pack_strided(const buffer *rows, size_t row_size, size_t offset, precision bits)
{
    size_t count = rows->size / row_size, planes = divide_up(SIGN_AND_EXPONENT_BITS + bits, 8);
    buffer shuffled = {.failed = rows->failed};
    uint8_t *out = buffer_extend(&shuffled, 1 + count * planes, 1);
    if (!out)
        return NULL;
    *out++ = (uint8_t)planes;
    for (size_t i = 0; i < count; i++) {
        double value;
        memcpy(&value, rows->data + i * row_size + offset, sizeof value);
        uint64_t word = rounded_bits(value, bits);
        for (size_t plane = 0; plane < planes; plane++)
            out[plane * count + i] = (uint8_t)(word >> (56 - 8 * plane));
    }
    json_t *packed = json_pack("{so}", "packedNumbers", pack_bytes(&shuffled, Z_RLE));
    buffer_release(&shuffled);
    return packed;
}

json_t *pack_numbers(const buffer *doubles, precision bits)
{
    return pack_strided(doubles, sizeof(double), 0, bits);
}

json_t *pack_table(const buffer *rows, size_t row_size, const packed_field *fields, size_t count)
{
    json_t *table = json_object();
    for (const packed_field *field = fields; field < fields + count; field++) {
        json_t *column = pack_strided(rows, row_size, field->offset, field->bits);
        if (json_object_set_new(table, field->name, column) != 0) {
            json_decref(table);
            return NULL;
        }
    }
    return table;
}
