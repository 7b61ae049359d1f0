#include "tests/support/ranks.h"

#include "src/runtime/mailbox.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void ranks_fail(const char *source, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: failed: %s\n", source, line, condition);
    _exit(EXIT_FAILURE); /* the launcher ends the others */
}

covey_context *ranks_begin(void)
{
    int provided;
    covey_context *context;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    CHECK(covey_context_create(MPI_COMM_WORLD, &context, NULL) == COVEY_OK);
    return context;
}

int ranks_end(covey_context *context)
{
    covey_context_free(context);
    MPI_Finalize();
    return EXIT_SUCCESS;
}

pid_t process_of_rank(int rank)
{
    int process = getpid();
    MPI_Request request;
    MPI_Ibcast(&process, 1, MPI_INT, rank, MPI_COMM_WORLD, &request);
    CHECK(mpi_wait(&request, NULL) == COVEY_OK);
    return process;
}
