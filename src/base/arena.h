/* Allocations that share one lifetime, with checked sizes.
 *
 * A failure is remembered, so a function allocates all it needs and then checks `failed` once.
 * A zeroed arena is empty. One thread uses an arena at a time.
 */
#ifndef COVEY_BASE_ARENA_H
#define COVEY_BASE_ARENA_H

#include "src/base/error.h"

#include <stdbool.h>

typedef struct {
    struct arena_block *newest;
    bool failed;
} arena;

/* Zeroed and aligned to a cache line; NULL only on failure, even when `count` is 0. */
void *arena_alloc(arena *memory, size_t count, size_t size);
#define ARENA_ARRAY(memory, type, count) ((type *)arena_alloc(memory, count, sizeof(type)))

void *arena_copy(arena *memory, const void *items, size_t count, size_t size);
char *arena_printf(arena *memory, const char *format, ...) PRINTF_LIKE(2);

/* Frees everything and leaves the arena empty. */
void arena_release(arena *memory);

#endif
