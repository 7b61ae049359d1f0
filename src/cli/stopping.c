#include "src/cli/stopping.h"

#include "src/cli/console.h"
#include "src/cli/ending.h"
#include "src/cli/status_file.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

/* The root goes first, since it alone can remove the job's files. Its grace is longer than the wait
 * for a frozen rank. */
enum { ROOT_GRACE_SECONDS = 4, WORKER_GRACE_SECONDS = 7 };

/* One signal can arrive twice: from a launcher, and as a member of its process group. */
enum { ECHO_NANOSECONDS = 250000000 };

static struct {
    sem_t news; /* posted for each signal, and when the job is over */
    atomic_bool over;
    const invocation *call; /* NULL unless the watcher runs */
    pthread_t watcher;
} watch;

static void hear_signal(int number)
{
    (void)number;
    int callers_errno = errno;
    sem_post(&watch.news);
    errno = callers_errno;
}

void stopping_set_handler(void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
}

void stopping_catch_signals(void)
{
    sem_init(&watch.news, 0, 0);
    stopping_set_handler(hear_signal);
}

static struct timespec from_now(time_t seconds, long nanoseconds)
{
    struct timespec moment;
    clock_gettime(CLOCK_REALTIME, &moment);
    moment.tv_nsec += nanoseconds;
    moment.tv_sec += seconds + moment.tv_nsec / 1000000000;
    moment.tv_nsec %= 1000000000;
    return moment;
}

/* False at the deadline, or once the job is over. */
static bool await_signal(struct timespec deadline)
{
    int waited = -1;
    while (!watch.over && (waited = sem_timedwait(&watch.news, &deadline)) != 0 && errno == EINTR)
        continue;
    return waited == 0 && !watch.over;
}

/* The main thread is in a call that can't be cancelled, such as ScaLAPACK's or a read of a pipe. */
static void end_by_force(const invocation *call)
{
    int exit_status = exit_status_of(COVEY_STOPPED);
    covey_context_abandon(call->context);
    fputs("covey: stopped by force. Run the same command again to finish the job.\n", stderr);
    if (call->is_root)
        status_file_write(call, exit_status);
    else
        exit_status = status_file_write_for_root(exit_status);
    ending_abort(exit_status);
}

static void *watch_signals(void *unused)
{
    (void)unused;
    while (sem_wait(&watch.news) != 0)
        continue;
    if (watch.over)
        return NULL;
    covey_context_stop(watch.call->context);
    struct timespec echoes_end = from_now(0, ECHO_NANOSECONDS);
    while (await_signal(echoes_end))
        continue;
    await_signal(from_now(watch.call->is_root ? ROOT_GRACE_SECONDS : WORKER_GRACE_SECONDS, 0));
    if (!watch.over)
        end_by_force(watch.call);
    return NULL;
}

void stopping_watch(const invocation *call)
{
    watch.call = call;
    if (pthread_create(&watch.watcher, NULL, watch_signals, NULL) == 0)
        return;
    watch.call = NULL;
    stopping_set_handler(SIG_DFL);
}

void stopping_stand_down(void)
{
    watch.over = true;
    sem_post(&watch.news);
    if (watch.call)
        pthread_join(watch.watcher, NULL);
    watch.call = NULL;
}
