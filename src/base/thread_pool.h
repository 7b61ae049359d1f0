/* A few threads that share the parts of one step of work, and sleep between steps. */
#ifndef COVEY_BASE_THREAD_POOL_H
#define COVEY_BASE_THREAD_POOL_H

#include <stddef.h>

/* NULL is the thread pool of the calling thread alone. */
typedef struct thread_pool thread_pool;

/* `thread` is below thread_pool_size(), and no two parts run as the same thread at once. Which
 * thread gets a part is left to chance, so it should only choose working memory. */
typedef void thread_work(void *context, size_t part, size_t thread);

/* A thread pool of `size` threads, the caller included, or of fewer if the system has no more to
 * give. */
thread_pool *thread_pool_start(size_t size);

size_t thread_pool_size(const thread_pool *pool);

/* Runs parts [0, part_count) and returns when all are done. Parts must not call it in turn. */
void thread_pool_run(thread_pool *pool, size_t part_count, thread_work *work, void *context);

void thread_pool_stop(thread_pool *pool);

#endif
