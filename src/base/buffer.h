/* Writing bytes into a growing buffer, and reading them back within bounds.
 *
 * Both remember a failure and then do nothing, so a caller checks `failed` once, at the end.
 * Numbers are little-endian, which configure requires of the machine. A zeroed buffer is empty.
 */
#ifndef COVEY_BASE_BUFFER_H
#define COVEY_BASE_BUFFER_H

#include "src/base/error.h"
#include "src/base/sizes.h"

#include <stdbool.h>

typedef struct {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
} buffer;

/* A buffer that holds items of one type serves as a growing array. */
#define BUFFER_ITEMS(bytes, type) ((type *)(void *)(bytes)->data)
#define BUFFER_COUNT(bytes, type) ((bytes)->size / sizeof(type))

/* Makes room for `extra` more bytes, for buffer_extend(). */
bool buffer_grow(buffer *out, size_t extra);

/* Appends room for `count` items and returns it, not initialised; NULL on failure. */
static inline void *buffer_extend(buffer *out, size_t count, size_t size)
{
    size_t extra = size_product(count, size);
    bool fits = out->data && extra <= out->capacity - out->size;
    if (out->failed || (!fits && !buffer_grow(out, extra))) {
        out->failed = true;
        return NULL;
    }
    out->size += extra;
    return out->data + out->size - extra;
}

void buffer_put(buffer *out, const void *items, size_t count, size_t size);
void buffer_put_u32(buffer *out, uint32_t value);
void buffer_put_u64(buffer *out, uint64_t value);
void buffer_put_f64(buffer *out, double value);

/* A length, the bytes, and padding to a multiple of 8, so that what follows stays aligned. */
void buffer_put_sized(buffer *out, const void *bytes, size_t size);
void buffer_put_string(buffer *out, const char *text);

/* Appends the characters of `text` alone. */
void buffer_append(buffer *out, const char *text);

covey_status buffer_status(const buffer *out, covey_error *error);

/* Moves the content out, leaving `source` empty. */
buffer buffer_take(buffer *source);
void buffer_release(buffer *bytes);

typedef struct {
    const uint8_t *next;
    size_t left;
    bool failed;
} cursor;

cursor cursor_over(const buffer *bytes);

/* Borrows the next `count` items; NULL if they aren't all there. */
const void *cursor_take(cursor *in, size_t count, size_t size);

/* These give zeros, an empty range or "" after a failure. */
void cursor_copy(cursor *in, void *item, size_t size);
uint32_t cursor_u32(cursor *in);
uint64_t cursor_u64(cursor *in);
double cursor_f64(cursor *in);
cursor cursor_sized(cursor *in);
const char *cursor_string(cursor *in);

/* True when everything was read, and nothing more. */
bool cursor_finished(const cursor *in);

#endif
