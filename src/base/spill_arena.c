#include "src/base/spill_arena.h"

#include "src/base/files.h"
#include "src/base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Slabs keep the mappings few, and let small allocations share huge pages. A fault may map many
 * pages around the one that was touched, so those of the file are small. */
enum { HUGE_PAGE = 2 << 20, RESIDENT_SLAB = 64 << 20, SPILLED_SLAB = HUGE_PAGE };

typedef struct spill_slab {
    struct spill_slab *older;
    char *start;
    size_t size, used;
} spill_slab;

struct spill_arena {
    pthread_mutex_t lock;
    size_t room;
    spill_slab *resident, *spilled; /* the newest of each */
    const char *folder;
    file scratch;
    size_t scratch_size;
};

spill_arena *spill_arena_create(size_t resident_limit, const char *folder)
{
    spill_arena *made = calloc(1, sizeof *made);
    if (made)
        *made = (spill_arena){PTHREAD_MUTEX_INITIALIZER, resident_limit, .folder = folder};
    return made;
}

/* Takes the result of mmap(). */
static covey_status add_slab(spill_slab **newest, void *start, size_t size, covey_error *error)
{
    if (start == MAP_FAILED)
        return NO_MEMORY(error);
    spill_slab *added = malloc(sizeof *added);
    if (!added) {
        munmap(start, size);
        return NO_MEMORY(error);
    }
    *added = (spill_slab){*newest, start, size, 0};
    *newest = added;
    return COVEY_OK;
}

static covey_status grow_in_memory(spill_arena *self, size_t needed, covey_error *error)
{
    size_t size = round_up(size_max(needed, RESIDENT_SLAB), HUGE_PAGE);
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    TRY(add_slab(&self->resident, start, size, error));
    (void)madvise(start, size, MADV_HUGEPAGE); /* a refusal costs only speed */
    return COVEY_OK;
}

/* The space is claimed now, since a write to a mapping of a full disk kills the process. */
static covey_status grow_in_file(spill_arena *self, size_t needed, covey_error *error)
{
    if (!self->scratch.path) {
        TRY(file_create_unique(&self->scratch, self->folder, error));
        self->scratch.temporary = unlink(self->scratch.path) != 0;
    }
    size_t size = round_up(needed, SPILLED_SLAB);
    off_t offset = (off_t)self->scratch_size;
    int cause = posix_fallocate(self->scratch.descriptor, offset, (off_t)size);
    if (cause != 0)
        return FAIL(error, COVEY_FAILED,
                    "cannot keep the rows that do not fit in memory in %s: %s. Raise --memory, or "
                    "pass --scratch FOLDER.",
                    self->folder, strerror(cause));
    self->scratch_size += size;
    return add_slab(
        &self->spilled,
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, self->scratch.descriptor, offset),
        size, error);
}

static covey_status take_locked(spill_arena *self, size_t size, spillable *taken,
                                covey_error *error)
{
    bool stays = size <= self->room;
    spill_slab **newest = stays ? &self->resident : &self->spilled;
    if (!*newest || size > (*newest)->size - (*newest)->used)
        TRY(stays ? grow_in_memory(self, size, error) : grow_in_file(self, size, error));
    *taken = (spillable){(*newest)->start + (*newest)->used, stays ? NULL : *newest};
    (*newest)->used += size;
    self->room -= stays ? size : 0;
    return COVEY_OK;
}

covey_status spill_arena_take(spill_arena *from, size_t size, spillable *taken, covey_error *error)
{
    pthread_mutex_lock(&from->lock);
    covey_status status = take_locked(from, round_up(size_max(size, 1), CACHE_LINE), taken, error);
    pthread_mutex_unlock(&from->lock);
    return status;
}

void spillable_rest(spillable used)
{
    if (used.slab)
        madvise(used.slab->start, used.slab->size, MADV_DONTNEED);
}

static void free_slabs(spill_slab *newest)
{
    while (newest) {
        spill_slab *older = newest->older;
        munmap(newest->start, newest->size);
        free(newest);
        newest = older;
    }
}

void spill_arena_free(spill_arena *freed)
{
    if (!freed)
        return;
    free_slabs(freed->resident);
    free_slabs(freed->spilled);
    file_release(&freed->scratch);
    pthread_mutex_destroy(&freed->lock);
    free(freed);
}
