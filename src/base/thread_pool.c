#include "src/base/thread_pool.h"

#include "src/base/cpu.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

struct thread_pool {
    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t work_posted, work_done;
    bool stopping;

    thread_work *work;
    void *context;
    size_t part_count, parts_taken, parts_done;

    size_t helper_count, helpers_named;
    pthread_t helpers[];
};

/* Called with the lock held, which it lets go of while it works. */
static void take_parts(thread_pool *pool, size_t member)
{
    while (pool->parts_taken < pool->part_count) {
        size_t part = pool->parts_taken++;
        pthread_mutex_unlock(&pool->lock);
        pool->work(pool->context, part, member);
        pthread_mutex_lock(&pool->lock);
        if (++pool->parts_done == pool->part_count)
            pthread_cond_signal(&pool->work_done);
    }
}

static void *help(void *argument)
{
    thread_pool *pool = argument;
    blas_keep_thread_serial();
    pthread_mutex_lock(&pool->lock);
    size_t member = ++pool->helpers_named;
    while (!pool->stopping) {
        if (pool->parts_taken < pool->part_count)
            take_parts(pool, member);
        else
            pthread_cond_wait(&pool->work_posted, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

thread_pool *thread_pool_start(size_t size)
{
    thread_pool *pool = size > 1 ? calloc(1, sizeof *pool + (size - 1) * sizeof(pthread_t)) : NULL;
    if (!pool)
        return NULL;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->work_posted, NULL);
    pthread_cond_init(&pool->work_done, NULL);
    while (pool->helper_count < size - 1 &&
           pthread_create(&pool->helpers[pool->helper_count], NULL, help, pool) == 0)
        pool->helper_count++;
    return pool;
}

size_t thread_pool_size(const thread_pool *pool)
{
    return pool ? pool->helper_count + 1 : 1;
}

void thread_pool_run(thread_pool *pool, size_t part_count, thread_work *work, void *context)
{
    if (!pool || part_count == 1) {
        for (size_t part = 0; part < part_count; part++)
            work(context, part, 0);
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->work = work;
    pool->context = context;
    pool->part_count = part_count;
    pool->parts_taken = pool->parts_done = 0;
    pthread_cond_broadcast(&pool->work_posted);
    take_parts(pool, 0);
    while (pool->parts_done < part_count)
        pthread_cond_wait(&pool->work_done, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

void thread_pool_stop(thread_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work_posted);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->helper_count; i++)
        pthread_join(pool->helpers[i], NULL);
    pthread_cond_destroy(&pool->work_done);
    pthread_cond_destroy(&pool->work_posted);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
