#include "src/profile/preload/attachment.h"

#include "src/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static const double PATIENCE = 60, GLANCE = 0.001;

static board *shared;

/* The launched process may have closed the descriptor, and used its number for a file. */
static bool map_board(void)
{
    const char *path = getenv(BOARD_VARIABLE);
    int descriptor = path && !shared ? open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK) : -1;
    if (descriptor < 0)
        return shared;
    struct stat about;
    if (fstat(descriptor, &about) == 0 && about.st_size == sizeof(board) && about.st_nlink == 0) {
        void *mapped = mmap(NULL, sizeof(board), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        shared = mapped == MAP_FAILED ? NULL : mapped;
    }
    close(descriptor);
    return shared;
}

static void await_flag(const atomic_bool *flag)
{
    for (double due = clock_now() + PATIENCE; !*flag && clock_now() < due;)
        clock_sleep(GLANCE);
}

board *attachment_begin(void)
{
    rank_stage vacant = RANK_ABSENT;
    if (!map_board())
        return NULL;
    if (!atomic_compare_exchange_strong(&shared->stage, &vacant, RANK_STARTING)) {
        shared->has_company = true;
        return NULL;
    }
    shared->process = getpid();
    shared->thread = (pid_t)syscall(SYS_gettid);
    snprintf(shared->program, sizeof shared->program, "%s", program_invocation_name);
    sem_post(&shared->wake);
    await_flag(&shared->may_start);
    return shared;
}

void attachment_announce(rank_stage stage)
{
    shared->stage = stage;
    sem_post(&shared->wake);
}

void attachment_await_monitor(void)
{
    await_flag(&shared->watches);
    int outcome = pthread_mutex_lock(&shared->busy);
    if (outcome == 0 || outcome == EOWNERDEAD)
        pthread_mutex_unlock(&shared->busy);
}

/* For a rank that exits without MPI_Finalize, and a program that never came to MPI_Init. */
static void take_leave(int status, void *unused)
{
    (void)status, (void)unused;
    if (!map_board() ||
        getpid() != (shared->stage == RANK_ABSENT ? shared->launched : shared->process))
        return;
    shared->has_exited = true;
    sem_post(&shared->wake);
    attachment_await_monitor();
}

/* Another library's destructor may yet call MPI_Finalize. What is registered now runs after all. */
__attribute__((destructor)) static void prepare_leave(void)
{
    on_exit(take_leave, NULL);
}
