#include "src/base/buffer.h"

#include "src/base/sizes.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 8, FIRST_CAPACITY = 64 };

bool buffer_grow(buffer *out, size_t extra)
{
    if (extra > PTRDIFF_MAX / 2 - out->size)
        return false;
    size_t capacity = size_max(out->size + extra, size_max(out->capacity / 2 * 3, FIRST_CAPACITY));
    uint8_t *data = realloc(out->data, capacity);
    if (!data)
        return false;
    out->data = data;
    out->capacity = capacity;
    return true;
}

void buffer_put(buffer *out, const void *items, size_t count, size_t size)
{
    void *room = buffer_extend(out, count, size);
    if (room && count > 0 && size > 0)
        memcpy(room, items, count * size);
}

void buffer_put_u32(buffer *out, uint32_t value)
{
    buffer_put(out, &value, 1, sizeof value);
}

void buffer_put_u64(buffer *out, uint64_t value)
{
    buffer_put(out, &value, 1, sizeof value);
}

void buffer_put_f64(buffer *out, double value)
{
    buffer_put(out, &value, 1, sizeof value);
}

void buffer_put_sized(buffer *out, const void *bytes, size_t size)
{
    static const uint8_t padding[ALIGNMENT] = {0};
    buffer_put_u64(out, size);
    buffer_put(out, bytes, size, 1);
    buffer_put(out, padding, round_up(size, ALIGNMENT) - size, 1);
}

void buffer_put_string(buffer *out, const char *text)
{
    buffer_put_sized(out, text, strlen(text) + 1);
}

void buffer_append(buffer *out, const char *text)
{
    buffer_put(out, text, strlen(text), 1);
}

covey_status buffer_status(const buffer *out, covey_error *error)
{
    return out->failed ? NO_MEMORY(error) : COVEY_OK;
}

buffer buffer_take(buffer *source)
{
    buffer taken = *source;
    *source = (buffer){0};
    return taken;
}

void buffer_release(buffer *bytes)
{
    free(buffer_take(bytes).data);
}

cursor cursor_over(const buffer *bytes)
{
    return (cursor){.next = bytes->data, .left = bytes->size, .failed = bytes->failed};
}

const void *cursor_take(cursor *in, size_t count, size_t size)
{
    size_t bytes = size_product(count, size);
    if (in->failed || !in->next || bytes > in->left) {
        in->failed = true;
        return NULL;
    }
    in->next += bytes;
    in->left -= bytes;
    return in->next - bytes;
}

void cursor_copy(cursor *in, void *item, size_t size)
{
    const void *bytes = cursor_take(in, 1, size);
    if (bytes)
        memcpy(item, bytes, size);
    else
        memset(item, 0, size);
}

uint32_t cursor_u32(cursor *in)
{
    uint32_t value;
    cursor_copy(in, &value, sizeof value);
    return value;
}

uint64_t cursor_u64(cursor *in)
{
    uint64_t value;
    cursor_copy(in, &value, sizeof value);
    return value;
}

double cursor_f64(cursor *in)
{
    double value;
    cursor_copy(in, &value, sizeof value);
    return value;
}

cursor cursor_sized(cursor *in)
{
    size_t size = cursor_u64(in);
    const uint8_t *bytes = cursor_take(in, divide_up(size, ALIGNMENT), ALIGNMENT);
    return (cursor){.next = bytes, .left = bytes ? size : 0, .failed = !bytes};
}

const char *cursor_string(cursor *in)
{
    cursor text = cursor_sized(in);
    if (text.left > 0 && text.next[text.left - 1] == '\0')
        return (const char *)text.next;
    in->failed = true;
    return "";
}

bool cursor_finished(const cursor *in)
{
    return !in->failed && in->left == 0;
}
