/* What numerical kernels need to know of the processor, and to set on it. */
#ifndef COVEY_BASE_CPU_H
#define COVEY_BASE_CPU_H

#include "src/base/sizes.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a static function whose loops the compiler vectorises. It is compiled for the baseline and
 * for AVX2, and the loader picks. Both give the same bits: we allow no fused or reordered sums.
 * No two may share a name, even in different files: Clang 14 exports their resolvers. */
#ifdef HAVE_TARGET_CLONES
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

bool cpu_has_avx2(void);

/* A function that only prefetches needs this too: GCC drops a call to it as having no effect. */
#define ALWAYS_INLINE __attribute__((always_inline)) static inline

/* Asks for an item that will soon be written. */
ALWAYS_INLINE void cpu_prefetch(const void *item, size_t size)
{
    for (size_t offset = 0; offset < size; offset += CACHE_LINE)
        __builtin_prefetch((const char *)item + offset, 1);
    __builtin_prefetch((const char *)item + size - 1, 1);
}

/* The cores that this thread may run on: at least 1. */
size_t cpu_count(void);

/* Makes this thread treat subnormal numbers as zero, since they cost a hundred cycles each.
 * Returns the mode to restore. */
uint64_t cpu_flush_subnormals(void);
void cpu_restore_mode(uint64_t mode);

/* Between these, OpenBLAS computes on the calling thread alone. The setting is process-wide, so the
 * caller's own returns when the last user leaves. Safe from any thread, which makes both calls. */
void blas_enter_serial(void);
void blas_leave_serial(void);

/* In an OpenMP build of OpenBLAS each thread has a setting of its own, which a new one does not
 * inherit. Threads that Covey starts to compute call this first. */
void blas_keep_thread_serial(void);

#endif
