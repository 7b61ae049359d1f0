#include "tests/support/ranks.h"

#include "src/base/clock.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void ranks_fail(const char *source, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: failed: %s\n", source, line, condition);
    _exit(EXIT_FAILURE); /* the launcher ends the others */
}

static atomic_bool freeze_requested;

static void request_freeze(int number)
{
    (void)number;
    atomic_store(&freeze_requested, true);
}

static int misses_until_stall;

void ranks_stall_in_next_look(void)
{
    misses_until_stall = 2; /* as mailbox_receive() counts them */
}

/* Takes the place of MPI's own, as its profiling interface allows. Every poll comes through it. */
int MPI_Improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                MPI_Status *status)
{
    if (atomic_exchange(&freeze_requested, false))
        raise(SIGSTOP);
    int code = PMPI_Improbe(source, tag, comm, flag, message, status);
    if (!*flag && misses_until_stall > 0 && --misses_until_stall == 0)
        clock_sleep(STALL_SECONDS);
    return code;
}

static bool is_stopped(pid_t process)
{
    char path[64], state;
    snprintf(path, sizeof path, "/proc/%d/stat", (int)process);
    FILE *file = fopen(path, "r");
    CHECK(file && fscanf(file, "%*s %*s %c", &state) == 1);
    fclose(file);
    return state == 'T';
}

void ranks_freeze(pid_t process)
{
    if (!is_stopped(process))
        kill(process, SIGUSR2);
    while (!is_stopped(process))
        clock_sleep(1e-4);
}

covey_context *ranks_begin(void)
{
    int provided;
    covey_context *context;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = request_freeze, .sa_flags = SA_RESTART},
              NULL);
    CHECK(covey_context_create(MPI_COMM_WORLD, &context, NULL) == COVEY_OK);
    return context;
}

int ranks_end(covey_context *context)
{
    covey_context_free(context);
    MPI_Finalize();
    return EXIT_SUCCESS;
}

void await_delivery(mailbox *mail, int peer)
{
    while (mailbox_unsent(mail, peer) > 0)
        CHECK(mail->failure.status == COVEY_OK);
}

message await_message(mailbox *mail)
{
    message received;
    while (!mailbox_receive(mail, &received))
        CHECK(mail->failure.status == COVEY_OK);
    return received;
}

pid_t process_of_rank(int rank)
{
    int process = getpid();
    MPI_Request request;
    MPI_Ibcast(&process, 1, MPI_INT, rank, MPI_COMM_WORLD, &request);
    CHECK(mpi_wait(&request, NULL) == COVEY_OK);
    return process;
}
