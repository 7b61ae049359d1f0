#include "src/cli/arguments.h"
#include "src/cli/blas_start.h"
#include "src/cli/console.h"
#include "src/cli/launcher.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Seconds for which the first rank has the word, since all mostly fail alike. */
enum { FIRST_RANKS_TURN = 2 };

/* A launcher takes an open descriptor, such as PMI's, as a sign that the rank lives. */
static void close_all_but_stderr(void)
{
    DIR *descriptors = opendir("/proc/self/fd");
    for (const struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor != STDERR_FILENO && descriptor != dirfd(descriptors))
            close(descriptor);
    }
    if (descriptors)
        closedir(descriptors);
    console_reserve_streams();
}

/* The monitor is no child of the program, which may wait for all that it has. It is deaf to the
 * signals that end a job, and leaves its group, so that it can record where the rank then was. */
static bool start_monitor(covey_profiler *profiler)
{
    pid_t middle = fork();
    if (middle != 0)
        return middle > 0 && (waitpid(middle, NULL, 0) == middle || errno == ECHILD);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    if (fork() == 0) {
        setpgid(0, 0);
        close_all_but_stderr();
        covey_profiler_monitor(profiler);
    }
    _exit(EXIT_SUCCESS);
}

static covey_status run(const invocation *call, char **result, covey_error *error)
{
    (void)result;
    int rank, size;
    covey_launch launch = {.path = call->operands[0],
                           .environment = users_environment(),
                           .is_first = !launcher_rank_and_size(&rank, &size) || rank == 0};
    covey_profiler *profiler;
    void (*inherited)(int) = signal(SIGXFSZ, SIG_IGN); /* shared memory counts for ulimit -f */
    covey_status status = covey_profiler_create(&launch, call->options, &profiler, error);
    signal(SIGXFSZ, inherited);
    if (status == COVEY_OK) {
        if (start_monitor(profiler))
            execvpe(launch.path, (char *const *)call->operands, (char *const *)launch.environment);
        status = usage_error(error, "cannot run %s: %s", call->operands[0], strerror(errno));
        covey_profiler_free(profiler);
    }
    if (!launch.is_first)
        sleep(FIRST_RANKS_TURN);
    return status;
}

const command profile_command = {
    .name = "profile",
    .operands = "-o JOB.trace.h5 [OPTION...] -- PROGRAM [ARGUMENT...]",
    .purpose = "Record any MPI program, for covey report",
    .examples = "  srun covey profile -o job.trace.h5 -- lmp -in in.melt\n"
                "  mpiexec -n 4 covey profile -o job.trace.h5 -- ./solver --steps 1000\n",
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .needs_output = true,
    .wraps_program = true,
    .run = run,
};
