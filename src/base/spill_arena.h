/* Allocations that share one lifetime, of which only so many bytes stay in memory. The rest are
 * mapped from a scratch file without a name, and are resident only between a touch and a rest.
 * Safe from several threads. */
#ifndef COVEY_BASE_SPILL_ARENA_H
#define COVEY_BASE_SPILL_ARENA_H

#include "src/base/error.h"

#include <stddef.h>

typedef struct spill_arena spill_arena;

typedef struct {
    void *bytes;                   /* zeroed, and aligned to a cache line */
    const struct spill_slab *slab; /* NULL if they stay in memory */
} spillable;

/* Borrows `folder`. NULL without memory. */
spill_arena *spill_arena_create(size_t resident_limit, const char *folder);

covey_status spill_arena_take(spill_arena *from, size_t size, spillable *taken, covey_error *error);

/* Gives back the pages of a spilled allocation and of its neighbours. All keep their content. */
void spillable_rest(spillable used);

/* Accepts NULL. */
void spill_arena_free(spill_arena *freed);

#endif
