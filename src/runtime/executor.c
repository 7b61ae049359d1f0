#include "src/runtime/executor.h"

#include "src/base/blas_room.h"
#include "src/base/cpu.h"
#include "src/runtime/task_timer.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { STACK_BYTES = 8 << 20 }; /* whatever `ulimit -s` says: clusters often set it to unlimited */

typedef struct queued_task {
    TAILQ_ENTRY(queued_task) link;
    assign_trailer assigned;
    buffer order, parcels, result, posts;
    task_control control;
    executor *pool;
    result_trailer ended;

    /* The pool's lock guards these while the task runs. */
    buffer pieces; /* of span: those that the main thread has not taken yet */
    uint32_t thread;
    double uncut_since;
} queued_task;

TAILQ_HEAD(queued_task_list, queued_task);

struct executor {
    const covey_context *context;
    const job_stage *stage;
    counter_choice counters;
    pthread_mutex_t lock; /* guards the rest, but for `threads` */
    pthread_cond_t submitted, ended_one;
    struct queued_task_list held /* until a sum comes */, waiting, running, ended;
    uint32_t threads_named;
    bool stopping, woken;
    size_t thread_count;
    pthread_t threads[];
};

static void move(queued_task *task, struct queued_task_list *from, struct queued_task_list *to)
{
    TAILQ_REMOVE(from, task, link);
    TAILQ_INSERT_TAIL(to, task, link);
}

static covey_status call_stage(const job_stage *stage, queued_task *task, covey_error *error)
{
    if (atomic_load(&task->control.cancelled))
        return COVEY_STOPPED;
    task_call call = {.task = task->assigned.task,
                      .order = cursor_over(&task->order),
                      .result = &task->result,
                      .threads = task->assigned.threads,
                      .control = &task->control,
                      .depot = task->pool->context->depot,
                      .posts = &task->posts,
                      .parcels = cursor_over(&task->parcels)};
    TRY(stage->kind->run(stage->state, &call, error));
    return buffer_status(&task->result, error);
}

static void keep_piece(void *user, const span *piece)
{
    queued_task *task = user;
    task->ended.cpu_seconds += piece->cpu_seconds;
    pthread_mutex_lock(&task->pool->lock);
    buffer_put(&task->pieces, piece, 1, sizeof *piece);
    task->uncut_since = piece->end;
    pthread_mutex_unlock(&task->pool->lock);
}

/* Leaves in the result what goes back to the root. */
static span_ending carry_out(queued_task *task)
{
    covey_error error = {0};
    error.status = call_stage(task->pool->stage, task, &error);
    bool cancelled = atomic_load(&task->control.cancelled);
    if (!cancelled && error.status == COVEY_OK)
        return SPAN_DONE;
    buffer_release(&task->result);
    exchange_drop_posts(&task->posts);
    if (cancelled)
        return SPAN_CANCELLED;
    buffer_put(&task->result, &error, 1, sizeof error);
    return SPAN_FAILED;
}

static void run_task(queued_task *task, stopwatch *watch, double idle_since)
{
    const assign_trailer *assigned = &task->assigned;
    result_trailer *ended = &task->ended;
    *ended = (result_trailer){.ticket = assigned->ticket,
                              .untraced = assigned->label.untraced,
                              .echo = {.asked = assigned->sent, .heard = assigned->arrived}};
    task_timer timer = {.watch = watch,
                        .assigned = assigned,
                        .control = &task->control,
                        .thread = task->thread,
                        .idle_since = idle_since,
                        .keep = keep_piece,
                        .user = task};
    task_timer_start(&timer);
    ended->timing = task_timer_finish(&timer, carry_out(task));
    ended->timing.bytes =
        (int64_t)(task->order.size + task->result.size + exchange_posted_bytes(&task->posts));
    ended->steps = atomic_load(&task->control.steps);
    ended->cpu_seconds += ended->timing.cpu_seconds;
    ended->echo.answered = ended->timing.end;
    buffer_release(&task->order);
    buffer_release(&task->parcels);
}

/* With the lock held. NULL means stop. */
static queued_task *await_task(executor *pool)
{
    while (TAILQ_EMPTY(&pool->waiting) && !pool->stopping)
        pthread_cond_wait(&pool->submitted, &pool->lock);
    return TAILQ_FIRST(&pool->waiting);
}

static void *compute(void *argument)
{
    executor *pool = argument;
    blas_keep_thread_serial();
    stopwatch watch = stopwatch_open(pool->context);
    counters_start(&watch.counters, &pool->counters);
    double idle_since = context_now(pool->context);
    pthread_mutex_lock(&pool->lock);
    uint32_t thread = ++pool->threads_named;
    for (queued_task *task; (task = await_task(pool));) {
        move(task, &pool->waiting, &pool->running);
        task->thread = thread;
        task->uncut_since = context_now(pool->context);
        pthread_mutex_unlock(&pool->lock);
        run_task(task, &watch, idle_since);
        idle_since = task->ended.timing.end;
        pthread_mutex_lock(&pool->lock);
        move(task, &pool->running, &pool->ended);
        pthread_cond_signal(&pool->ended_one);
    }
    pthread_mutex_unlock(&pool->lock);
    counters_stop(&watch.counters);
    stopwatch_close(&watch);
    return NULL;
}

/* The threads take no signals, which are the calling program's to handle. */
static int spawn_threads(executor *pool, size_t count)
{
    sigset_t all, callers;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* a fault that is blocked kills without reaching the handler */
    sigdelset(&all, SIGSEGV);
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

covey_status executor_start(const covey_context *context, const job_stage *stage, size_t threads,
                            const counter_choice *counters, executor **started, covey_error *error)
{
    TRY(blas_make_room(threads, error));
    executor *pool = calloc(1, sizeof *pool + threads * sizeof(pthread_t));
    if (!pool)
        return NO_MEMORY(error);
    pool->context = context;
    pool->stage = stage;
    pool->counters = *counters;
    clock_condition_init(&pool->ended_one);
    pthread_cond_init(&pool->submitted, NULL);
    pthread_mutex_init(&pool->lock, NULL);
    TAILQ_INIT(&pool->held);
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
                             buffer *parcels, covey_error *error)
{
    queued_task *task = calloc(1, sizeof *task);
    if (!task) {
        buffer_release(order);
        return NO_MEMORY(error);
    }
    task->pool = threads;
    task->assigned = *assigned;
    task->control.hint = assigned->hint;
    task->order = buffer_take(order);
    task->parcels = buffer_take(parcels);
    pthread_mutex_lock(&threads->lock);
    struct queued_task_list *list = assigned->awaited_sum ? &threads->held : &threads->waiting;
    TAILQ_INSERT_TAIL(list, task, link);
    pthread_cond_signal(&threads->submitted);
    pthread_mutex_unlock(&threads->lock);
    return COVEY_OK;
}

/* With the lock held. */
static void let_go(executor *pool, queued_task *task)
{
    move(task, &pool->held, &pool->waiting);
    pthread_cond_signal(&pool->submitted);
}

void executor_deliver(executor *threads, uint64_t sum, buffer *total)
{
    pthread_mutex_lock(&threads->lock);
    queued_task *task = TAILQ_FIRST(&threads->held);
    while (task && task->assigned.awaited_sum != sum)
        task = TAILQ_NEXT(task, link);
    if (task) {
        buffer_release(&task->order);
        task->order = buffer_take(total);
        let_go(threads, task);
    }
    pthread_mutex_unlock(&threads->lock);
    buffer_release(total);
}

/* With the lock held. A NULL `ticket` matches every task. */
static void cancel_matching(executor *pool, const uint64_t *ticket)
{
    for (queued_task *task = TAILQ_FIRST(&pool->held), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        if (!ticket || task->assigned.ticket == *ticket)
            let_go(pool, task);
    }
    struct queued_task_list *lists[] = {&pool->waiting, &pool->running};
    for (size_t i = 0; i < 2; i++)
        for (queued_task *task = TAILQ_FIRST(lists[i]); task; task = TAILQ_NEXT(task, link))
            if (!ticket || task->assigned.ticket == *ticket)
                atomic_store(&task->control.cancelled, true);
    (ticket ? depot_rouse : depot_close)(pool->context->depot);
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

static void hand_over_pieces(queued_task *task, buffer *spans)
{
    if (task->pieces.size > 0)
        buffer_put(spans, task->pieces.data, task->pieces.size, 1);
    buffer_release(&task->pieces);
}

bool executor_collect(executor *threads, result_trailer *ended, buffer *result, buffer *posts,
                      buffer *spans)
{
    pthread_mutex_lock(&threads->lock);
    queued_task *task = TAILQ_FIRST(&threads->ended);
    if (task)
        TAILQ_REMOVE(&threads->ended, task, link);
    pthread_mutex_unlock(&threads->lock);
    if (!task)
        return false;
    hand_over_pieces(task, spans);
    *ended = task->ended;
    *result = task->result;
    *posts = task->posts;
    free(task);
    return true;
}

void executor_report(executor *threads, buffer *progress, buffer *spans)
{
    pthread_mutex_lock(&threads->lock);
    for (queued_task *task = TAILQ_FIRST(&threads->running); task; task = TAILQ_NEXT(task, link)) {
        task_progress reached = {task->assigned.ticket, atomic_load(&task->control.steps),
                                 atomic_load(&task->control.foreseen_steps)};
        buffer_put(progress, &reached, 1, sizeof reached);
        if (TAILQ_EMPTY(&threads->ended)) /* or its thread's earlier spans may be among those */
            hand_over_pieces(task, spans);
    }
    pthread_mutex_unlock(&threads->lock);
}

/* With the lock held. Only the task's own thread could measure more than its length. */
static span span_so_far(const queued_task *task)
{
    const covey_context *context = task->pool->context;
    span open = task_span(&task->assigned, context->rank, task->thread);
    open.ending = SPAN_CANCELLED;
    open.start = task->uncut_since;
    open.end = context_now(context);
    return open;
}

void executor_abandon(executor *threads, buffer *spans)
{
    pthread_mutex_lock(&threads->lock);
    cancel_matching(threads, NULL);
    struct queued_task_list *lists[] = {&threads->ended, &threads->running};
    for (size_t i = 0; i < 2; i++) {
        for (queued_task *task = TAILQ_FIRST(lists[i]); task; task = TAILQ_NEXT(task, link)) {
            span last = lists[i] == &threads->ended ? task->ended.timing : span_so_far(task);
            if (last.ending == SPAN_DONE)
                last.ending = SPAN_CANCELLED;
            hand_over_pieces(task, spans);
            if (!task->assigned.label.untraced)
                buffer_put(spans, &last, 1, sizeof last);
        }
    }
    pthread_mutex_unlock(&threads->lock);
}

void executor_wait(executor *threads, double seconds)
{
    struct timespec deadline = clock_timespec(clock_now() + seconds);
    pthread_mutex_lock(&threads->lock);
    if (TAILQ_EMPTY(&threads->ended) && !threads->woken)
        pthread_cond_timedwait(&threads->ended_one, &threads->lock, &deadline);
    threads->woken = false;
    pthread_mutex_unlock(&threads->lock);
}

void executor_wake(void *threads)
{
    executor *pool = threads;
    pthread_mutex_lock(&pool->lock);
    pool->woken = true;
    pthread_cond_signal(&pool->ended_one);
    pthread_mutex_unlock(&pool->lock);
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
    buffer spans = {0};
    for (buffer result, posts; executor_collect(threads, &ended, &result, &posts, &spans);) {
        buffer_release(&result);
        exchange_drop_posts(&posts);
    }
    buffer_release(&spans);
    blas_leave_serial();
    pthread_cond_destroy(&threads->submitted);
    pthread_cond_destroy(&threads->ended_one);
    pthread_mutex_destroy(&threads->lock);
    free(threads);
}
