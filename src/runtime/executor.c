#include "src/runtime/executor.h"

#include "src/base/cpu.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { STACK_BYTES = 8 << 20 }; /* whatever `ulimit -s` says: clusters often set it to unlimited */

typedef struct assignment {
    TAILQ_ENTRY(assignment) link;
    assign_trailer assigned;
    buffer order, result;
    task_control control;
    span timing;
} assignment;

TAILQ_HEAD(assignment_list, assignment);

struct executor {
    const covey_context *context;
    const job_handlers *handlers;
    counter_choice counters;
    pthread_mutex_t lock; /* guards the rest, but for `threads` */
    pthread_cond_t submitted, ended_one;
    struct assignment_list waiting, running, ended;
    uint32_t threads_named;
    bool stopping;
    size_t thread_count;
    pthread_t threads[];
};

static void move(assignment *task, struct assignment_list *from, struct assignment_list *to)
{
    TAILQ_REMOVE(from, task, link);
    TAILQ_INSERT_TAIL(to, task, link);
}

static covey_status call_handler(const job_handlers *handlers, assignment *task, covey_error *error)
{
    if (atomic_load(&task->control.cancelled))
        return COVEY_STOPPED;
    task_call call = {.task = task->assigned.task,
                      .order = cursor_over(&task->order),
                      .result = &task->result,
                      .threads = task->assigned.threads,
                      .control = &task->control};
    TRY(handlers->run(handlers->state, &call, error));
    return buffer_status(&task->result, error);
}

static void run_task(const executor *pool, assignment *task, uint32_t thread, counter_set *counters)
{
    span *timing = &task->timing;
    *timing = (span){.rank = (uint32_t)pool->context->rank,
                     .thread = thread,
                     .phase = task->assigned.phase,
                     .task = (int64_t)task->assigned.task,
                     .threads = task->assigned.threads,
                     .start = context_now(pool->context)};
    covey_error error = {0};
    double cpu_start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    counters_read(counters, timing->counts);
    error.status = call_handler(pool->handlers, task, &error);
    counters_since(counters, timing->counts);
    timing->cpu_seconds = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_start;
    timing->end = context_now(pool->context);
    timing->steps = atomic_load(&task->control.steps);
    timing->traffic = task->control.traffic;

    if (atomic_load(&task->control.cancelled)) {
        timing->ending = SPAN_CANCELLED;
        buffer_release(&task->result);
    } else if (error.status != COVEY_OK) {
        timing->ending = SPAN_FAILED;
        buffer_release(&task->result);
        buffer_put(&task->result, &error, 1, sizeof error);
    }
    timing->bytes = (int64_t)(task->order.size + task->result.size);
    buffer_release(&task->order);
}

/* With the lock held. NULL means stop. */
static assignment *await_task(executor *pool)
{
    while (TAILQ_EMPTY(&pool->waiting) && !pool->stopping)
        pthread_cond_wait(&pool->submitted, &pool->lock);
    return TAILQ_FIRST(&pool->waiting);
}

static void *compute(void *argument)
{
    executor *pool = argument;
    counter_set counters;
    counters_start(&counters, &pool->counters);
    pthread_mutex_lock(&pool->lock);
    uint32_t thread = ++pool->threads_named;
    for (assignment *task; (task = await_task(pool));) {
        move(task, &pool->waiting, &pool->running);
        pthread_mutex_unlock(&pool->lock);
        run_task(pool, task, thread, &counters);
        pthread_mutex_lock(&pool->lock);
        move(task, &pool->running, &pool->ended);
        pthread_cond_signal(&pool->ended_one);
    }
    pthread_mutex_unlock(&pool->lock);
    counters_stop(&counters);
    return NULL;
}

/* The threads take no signals, which are the calling program's to handle. */
static int spawn_threads(executor *pool, size_t count)
{
    sigset_t all, callers;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int cause = 0;
    while (cause == 0 && pool->thread_count < count) {
        cause = pthread_create(&pool->threads[pool->thread_count], &attributes, compute, pool);
        pool->thread_count += cause == 0;
    }
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return cause;
}

covey_status executor_start(const covey_context *context, const job_handlers *handlers,
                            size_t threads, const counter_choice *counters, executor **started,
                            covey_error *error)
{
    executor *pool = calloc(1, sizeof *pool + threads * sizeof(pthread_t));
    if (!pool)
        return NO_MEMORY(error);
    pool->context = context;
    pool->handlers = handlers;
    pool->counters = *counters;
    clock_condition_init(&pool->ended_one);
    pthread_cond_init(&pool->submitted, NULL);
    pthread_mutex_init(&pool->lock, NULL);
    TAILQ_INIT(&pool->waiting);
    TAILQ_INIT(&pool->running);
    TAILQ_INIT(&pool->ended);
    blas_enter_serial();

    int cause = spawn_threads(pool, threads);
    if (cause != 0) {
        executor_stop(pool);
        return FAIL(error, COVEY_FAILED, "cannot start %zu threads: %s. Pass a smaller --threads.",
                    threads, strerror(cause));
    }
    *started = pool;
    return COVEY_OK;
}

covey_status executor_submit(executor *threads, const assign_trailer *assigned, buffer *order,
                             covey_error *error)
{
    assignment *task = calloc(1, sizeof *task);
    if (!task) {
        buffer_release(order);
        return NO_MEMORY(error);
    }
    task->assigned = *assigned;
    task->control.hint = assigned->hint;
    task->order = buffer_take(order);
    pthread_mutex_lock(&threads->lock);
    TAILQ_INSERT_TAIL(&threads->waiting, task, link);
    pthread_cond_signal(&threads->submitted);
    pthread_mutex_unlock(&threads->lock);
    return COVEY_OK;
}

/* With the lock held. A NULL `ticket` matches every task. */
static void cancel_matching(executor *pool, const uint64_t *ticket)
{
    struct assignment_list *lists[] = {&pool->waiting, &pool->running};
    for (size_t i = 0; i < 2; i++)
        for (assignment *task = TAILQ_FIRST(lists[i]); task; task = TAILQ_NEXT(task, link))
            if (!ticket || task->assigned.ticket == *ticket)
                atomic_store(&task->control.cancelled, true);
}

void executor_cancel(executor *threads, uint64_t ticket)
{
    pthread_mutex_lock(&threads->lock);
    cancel_matching(threads, &ticket);
    pthread_mutex_unlock(&threads->lock);
}

void executor_drain(executor *threads)
{
    pthread_mutex_lock(&threads->lock);
    cancel_matching(threads, NULL);
    while (!TAILQ_EMPTY(&threads->waiting) || !TAILQ_EMPTY(&threads->running))
        pthread_cond_wait(&threads->ended_one, &threads->lock);
    pthread_mutex_unlock(&threads->lock);
}

bool executor_collect(executor *threads, result_trailer *ended, buffer *result)
{
    pthread_mutex_lock(&threads->lock);
    assignment *task = TAILQ_FIRST(&threads->ended);
    if (task)
        TAILQ_REMOVE(&threads->ended, task, link);
    pthread_mutex_unlock(&threads->lock);
    if (!task)
        return false;
    *ended = (result_trailer){task->assigned.ticket, task->timing};
    *result = task->result;
    free(task);
    return true;
}

void executor_report(executor *threads, buffer *progress)
{
    pthread_mutex_lock(&threads->lock);
    for (assignment *task = TAILQ_FIRST(&threads->running); task; task = TAILQ_NEXT(task, link)) {
        task_progress reached = {task->assigned.ticket, atomic_load(&task->control.steps)};
        buffer_put(progress, &reached, 1, sizeof reached);
    }
    pthread_mutex_unlock(&threads->lock);
}

void executor_wait(executor *threads, double seconds)
{
    struct timespec deadline = clock_timespec(clock_now() + seconds);
    pthread_mutex_lock(&threads->lock);
    if (TAILQ_EMPTY(&threads->ended))
        pthread_cond_timedwait(&threads->ended_one, &threads->lock, &deadline);
    pthread_mutex_unlock(&threads->lock);
}

void executor_stop(executor *threads)
{
    if (!threads)
        return;
    pthread_mutex_lock(&threads->lock);
    cancel_matching(threads, NULL);
    threads->stopping = true;
    pthread_cond_broadcast(&threads->submitted);
    pthread_mutex_unlock(&threads->lock);
    for (size_t i = 0; i < threads->thread_count; i++)
        pthread_join(threads->threads[i], NULL);

    result_trailer ended;
    for (buffer result; executor_collect(threads, &ended, &result);)
        buffer_release(&result);
    blas_leave_serial();
    pthread_cond_destroy(&threads->submitted);
    pthread_cond_destroy(&threads->ended_one);
    pthread_mutex_destroy(&threads->lock);
    free(threads);
}
