/* Allocations that share one lifetime, with checked sizes.
 *
 * A failure is remembered, so a function allocates all it needs and then checks `failed` once.
 * A zeroed arena is empty. One thread uses an arena at a time.
 */
#ifndef COVEY_BASE_ARENA_H
#define COVEY_BASE_ARENA_H

#include "src/base/error.h"

#include <stdbool.h>

/* Memory that arenas use before they turn to the heap, for work that is done again and again. */
typedef struct {
    char *bytes;
    size_t size;
    size_t wanted; /* the size with which no arena would have needed the heap so far */
} arena_reserve;

typedef struct {
    struct arena_block *newest;
    bool failed;
    arena_reserve *reserve; /* borrowed; may be NULL */
    size_t taken;           /* of it */
} arena;

/* An empty arena on what `outer` leaves of its reserve. `outer` must wait until it is released. */
static inline arena arena_within(const arena *outer)
{
    return (arena){.reserve = outer->reserve, .taken = outer->taken};
}

/* Gives a reserve that no arena is using the size that was wanted, in `memory`. */
void arena_fill_reserve(arena_reserve *reserve, arena *memory);

/* Zeroed and aligned to a cache line; NULL only on failure, even when `count` is 0. */
void *arena_alloc(arena *memory, size_t count, size_t size);
#define ARENA_ARRAY(memory, type, count) ((type *)arena_alloc(memory, count, sizeof(type)))

void *arena_copy(arena *memory, const void *items, size_t count, size_t size);
char *arena_printf(arena *memory, const char *format, ...) PRINTF_LIKE(2);

/* Frees everything and leaves the arena empty. */
void arena_release(arena *memory);

#endif
