#include "src/cli/ending.h"

#include <hdf5.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 10, RANKS_PER_EXTRA_SECOND = 100 };
enum { OUTPUT_MOMENTS = 10, OUTPUT_MOMENT_NANOSECONDS = 200000000 };
enum { POLLS_PER_SECOND = 2000 };

static struct {
    int exit_status;
    unsigned seconds;
} patience;

static atomic_bool mpi_is_up, all_have_gathered;

void ending_may_use_mpi(void)
{
    mpi_is_up = true;
}

bool ending_is_under_way(void)
{
    return all_have_gathered;
}

/* The kernel does it, so it works on a process that is stopped, too. */
static void be_killed_in(unsigned seconds)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL);
}

/* MPICH ends a lone rank without a word to its mpiexec, which after a signal then reports 0. */
static bool is_lone_rank(void)
{
    const char *size = getenv("PMI_SIZE");
    return getenv("MPI_LOCALNRANKS") && size && strcmp(size, "1") == 0;
}

/* In the words of PMI. Launchers that speak PMIx end the job when a rank exits unannounced. */
static bool tell_launcher(int exit_status)
{
    const char *descriptor = getenv("PMI_FD");
    return descriptor &&
           dprintf((int)strtol(descriptor, NULL, 10), "cmd=abort exitcode=%d\n", exit_status) > 0;
}

/* Launchers drop the output that they have not passed on when a job aborts. */
void ending_abort(int exit_status)
{
    const struct timespec moment = {.tv_nsec = OUTPUT_MOMENT_NANOSECONDS};
    int unread = 0, moments = 0;
    while (moments++ < OUTPUT_MOMENTS && ioctl(STDOUT_FILENO, FIONREAD, &unread) == 0 && unread > 0)
        nanosleep(&moment, NULL);
    nanosleep(&moment, NULL);
    be_killed_in(PATIENCE_SECONDS);
    if ((!mpi_is_up || is_lone_rank()) && tell_launcher(exit_status))
        sleep(PATIENCE_SECONDS / 2); /* it ends us */
    if (mpi_is_up)
        MPI_Abort(MPI_COMM_WORLD, exit_status);
    _exit(exit_status);
}

static _Noreturn void give_up(void)
{
    fputs("covey: warning: a rank did not reach the end of the job, which ends without it\n",
          stderr);
    ending_abort(patience.exit_status);
}

/* MPI_Finalize need not wait for the others, and if it does it may spin and can't be left. Counting
 * polls leaves out the time for which the whole job is suspended. */
static void gather(bool is_root)
{
    const struct timespec pause = {.tv_nsec = 1000000000 / POLLS_PER_SECOND};
    unsigned polls_left = patience.seconds * POLLS_PER_SECOND;
    MPI_Request arrivals;
    MPI_Ibarrier(MPI_COMM_WORLD, &arrivals);
    for (int all = 0; MPI_Test(&arrivals, &all, MPI_STATUS_IGNORE) == MPI_SUCCESS && !all;) {
        if (is_root && polls_left-- == 0)
            give_up();
        nanosleep(&pause, NULL);
    }
}

static void *watch_finalize(void *unused)
{
    (void)unused;
    for (unsigned left = patience.seconds; left > 0;)
        left = sleep(left);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    give_up();
}

void ending_finalize(int exit_status)
{
    int rank, size;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    patience.exit_status = exit_status;
    patience.seconds = PATIENCE_SECONDS + (unsigned)size / RANKS_PER_EXTRA_SECOND;
    gather(rank == 0);
    all_have_gathered = true;

    /* A rank that freezes once the others are out of MPI has nobody left to end it. */
    if (size > 1)
        be_killed_in(2 * patience.seconds);
    pthread_t watcher;
    bool watching =
        size > 1 && rank == 0 && pthread_create(&watcher, NULL, watch_finalize, NULL) == 0;
    /* A parallel HDF5 shuts down with MPI, and after damaged metadata complains of its leaks. */
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    MPI_Finalize();
    if (watching) {
        pthread_cancel(watcher);
        pthread_join(watcher, NULL);
    }
}
