#include "src/base/blas_room.h"

#include "src/base/cpu.h"
#include "src/base/memory_limit.h"
#include "src/base/sizes.h"

#include <pthread.h>
#include <stdlib.h>

/* OpenBLAS exports these without declaring them. */
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

/* Its size on x86-64, which is the largest, and a little for what other threads take meanwhile. */
static const size_t BUFFER_BYTES = (size_t)136 << 20;

/* A task may share its work with a thread pool while the other compute threads have tasks of their
 * own. */
enum { BUFFERS_PER_THREAD = 2 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t pooled;

size_t blas_affordable_threads(void)
{
    return size_max(memory_mappable() / 2 / (BUFFERS_PER_THREAD * BUFFER_BYTES), 1);
}

size_t blas_default_threads(void)
{
    return size_min(cpu_count(), blas_affordable_threads());
}

static covey_status refuse(size_t threads, size_t lacking, covey_error *error)
{
    size_text more = memory_text((double)lacking);
    if (threads > 1)
        return FAIL(error, COVEY_NO_MEMORY,
                    "cannot start %zu threads: the limit on virtual memory (ulimit -v or -d) is %s "
                    "too low for OpenBLAS's buffers. Raise it, or pass a smaller --threads.",
                    threads, more.text);
    return FAIL(error, COVEY_NO_MEMORY,
                "the limit on virtual memory (ulimit -v or -d) is %s too low for OpenBLAS's "
                "buffers. Raise it by that and by what the data take.",
                more.text);
}

static covey_status fill_pool(size_t threads, size_t count, covey_error *error)
{
    size_t room = memory_mappable(), needed = size_product(count - pooled, BUFFER_BYTES);
    if (room == SIZE_MAX)
        return COVEY_OK;
    if (needed > room)
        return refuse(threads, needed - room, error);
    void **buffers = calloc(count, sizeof *buffers);
    if (!buffers)
        return NO_MEMORY(error);
    size_t taken = 0;
    while (taken < count && (buffers[taken] = blas_memory_alloc(0)))
        taken++;
    while (taken > 0)
        blas_memory_free(buffers[--taken]);
    free(buffers);
    pooled = count;
    return COVEY_OK;
}

covey_status blas_make_room(size_t threads, covey_error *error)
{
    size_t count = size_max(size_product(threads, BUFFERS_PER_THREAD), 1);
    pthread_mutex_lock(&lock);
    covey_status status = count > pooled ? fill_pool(threads, count, error) : COVEY_OK;
    pthread_mutex_unlock(&lock);
    return status;
}
