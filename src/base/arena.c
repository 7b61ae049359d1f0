#include "src/base/arena.h"

#include "src/base/sizes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
#endif

enum { HUGE_PAGE = 2 << 20 };

struct arena_block {
    struct arena_block *older;
};

/* Huge pages spare a large array most of its page faults and of its misses in the TLB. Many kernels
 * give them only on request. */
static void ask_for_huge_pages(char *start, size_t bytes)
{
    size_t lead = -(uintptr_t)start % HUGE_PAGE;
    if (bytes >= lead + HUGE_PAGE)
        madvise(start + lead, (bytes - lead) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

/* NULL if it doesn't fit. */
static void *take_reserved(arena *memory, size_t bytes)
{
    arena_reserve *reserve = memory->reserve;
    size_t start = memory->taken;
    if (!reserve || bytes > PTRDIFF_MAX - start)
        return NULL;
    memory->taken += round_up(size_max(bytes, 1), CACHE_LINE);
    reserve->wanted = size_max(reserve->wanted, memory->taken);
    return memory->taken <= reserve->size ? memset(reserve->bytes + start, 0, bytes) : NULL;
}

void arena_fill_reserve(arena_reserve *reserve, arena *memory)
{
    reserve->bytes = ARENA_ARRAY(memory, char, reserve->wanted);
    reserve->size = reserve->bytes ? reserve->wanted : 0;
}

void *arena_alloc(arena *memory, size_t count, size_t size)
{
    void *reserved = take_reserved(memory, size_product(count, size));
    if (reserved)
        return reserved;
    /* calloc, unlike aligned_alloc with memset, leaves pages that are never used untouched. */
    size_t bytes = size_product(count, size), slack = sizeof(struct arena_block) + CACHE_LINE;
    struct arena_block *block = bytes < PTRDIFF_MAX - slack ? calloc(1, bytes + slack) : NULL;
    if (!block) {
        memory->failed = true;
        return NULL;
    }
    block->older = memory->newest;
    memory->newest = block;
    char *start = (char *)(block + 1);
    ask_for_huge_pages(start, bytes);
    size_t lead = CACHE_LINE - (uintptr_t)start % CACHE_LINE;
    /* AddressSanitizer would otherwise miss overruns into the slack. */
    ASAN_POISON_MEMORY_REGION(start + lead + bytes, CACHE_LINE - lead);
    return start + lead;
}

void *arena_copy(arena *memory, const void *items, size_t count, size_t size)
{
    void *copy = arena_alloc(memory, count, size);
    if (copy && count > 0)
        memcpy(copy, items, count * size);
    return copy;
}

char *arena_printf(arena *memory, const char *format, ...)
{
    va_list arguments;
    char *text = NULL;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        memory->failed = true;
        return NULL;
    }
    char *copy = arena_copy(memory, text, (size_t)length + 1, 1);
    free(text);
    return copy;
}

void arena_release(arena *memory)
{
    while (memory->newest) {
        struct arena_block *block = memory->newest;
        memory->newest = block->older;
        free(block);
    }
    memory->failed = false;
}
