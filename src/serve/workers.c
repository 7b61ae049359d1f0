#include "src/serve/workers.h"

#include "src/base/cpu.h"
#include "src/serve/batch.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Beyond this, joining requests gains nothing, and keeps a small one waiting for a large one. */
enum { BATCH_BYTES = 128 << 10 };

typedef struct {
    worker_pool *pool;
    batch_worker batches;
    pthread_t thread;
} worker;

struct worker_pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work;
    exchange_queue waiting, answered;
    bool is_stopping;
    int descriptor;
    size_t count;
    worker workers[];
};

static void take_batch(worker_pool *pool, exchange_queue *batch)
{
    exchange *next;
    for (size_t count = 0, bytes = 0;
         count < BATCH_REQUEST_LIMIT && (next = STAILQ_FIRST(&pool->waiting)); count++) {
        bytes += next->body.size;
        if (count > 0 && bytes > BATCH_BYTES)
            break;
        STAILQ_REMOVE_HEAD(&pool->waiting, in_queue);
        STAILQ_INSERT_TAIL(batch, next, in_queue);
    }
    if (!STAILQ_EMPTY(&pool->waiting))
        pthread_cond_signal(&pool->has_work);
}

/* False once the pool stops. */
static bool await_batch(worker_pool *pool, exchange_queue *batch)
{
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_stopping && STAILQ_EMPTY(&pool->waiting))
        pthread_cond_wait(&pool->has_work, &pool->lock);
    if (!pool->is_stopping)
        take_batch(pool, batch);
    pthread_mutex_unlock(&pool->lock);
    return !STAILQ_EMPTY(batch);
}

static void *work(void *user)
{
    worker *self = user;
    worker_pool *pool = self->pool;
    exchange_queue batch = STAILQ_HEAD_INITIALIZER(batch);
    blas_keep_thread_serial();
    while (await_batch(pool, &batch)) {
        batch_answer(&self->batches, &batch);
        pthread_mutex_lock(&pool->lock);
        bool is_first = STAILQ_EMPTY(&pool->answered);
        STAILQ_CONCAT(&pool->answered, &batch);
        pthread_mutex_unlock(&pool->lock);
        if (is_first)
            eventfd_write(pool->descriptor, 1);
    }
    return NULL;
}

covey_status workers_start(repository *models, size_t row_limit, worker_pool **pool,
                           covey_error *error)
{
    worker_pool *made = *pool = calloc(1, sizeof *made + models->workers * sizeof(worker));
    if (!made)
        return NO_MEMORY(error);
    pthread_mutex_init(&made->lock, NULL);
    pthread_cond_init(&made->has_work, NULL);
    STAILQ_INIT(&made->waiting);
    STAILQ_INIT(&made->answered);
    made->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    for (; made->count < models->workers; made->count++) {
        worker *each = &made->workers[made->count];
        *each =
            (worker){.pool = made,
                     .batches = {.models = models, .index = made->count, .row_limit = row_limit}};
        if (made->descriptor < 0 || pthread_create(&each->thread, NULL, work, each) != 0)
            return FAIL(error, COVEY_FAILED, "cannot start %zu threads. Pass a smaller --threads.",
                        models->workers);
    }
    return COVEY_OK;
}

int workers_descriptor(const worker_pool *pool)
{
    return pool->descriptor;
}

void workers_submit(worker_pool *pool, exchange_queue *arrived)
{
    pthread_mutex_lock(&pool->lock);
    STAILQ_CONCAT(&pool->waiting, arrived);
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->has_work);
}

void workers_collect(worker_pool *pool, exchange_queue *answered)
{
    eventfd_read(pool->descriptor, &(eventfd_t){0});
    pthread_mutex_lock(&pool->lock);
    STAILQ_CONCAT(answered, &pool->answered);
    pthread_mutex_unlock(&pool->lock);
}

void workers_stop(worker_pool *pool, exchange_queue *left)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->count; i++) {
        pthread_join(pool->workers[i].thread, NULL);
        arena_release(&pool->workers[i].batches.memory);
    }
    STAILQ_CONCAT(left, &pool->answered);
    STAILQ_CONCAT(left, &pool->waiting);
    if (pool->descriptor >= 0)
        close(pool->descriptor);
    pthread_cond_destroy(&pool->has_work);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
