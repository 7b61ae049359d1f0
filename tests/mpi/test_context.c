/* What Covey needs of the caller's MPI, and what it asks of MPI for BLACS. */
#include "coding/scalapack/grid.h"
#include "src/runtime/context.h"
#include "tests/support/ranks.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SYSTEM_HANDLE_OF_GRID = 10 };

static void expect_refusal(MPI_Comm communicator, const char *cause)
{
    covey_context *context;
    covey_error error;
    CHECK(covey_context_create(communicator, &context, &error) == COVEY_BAD_INPUT);
    CHECK(!context && strstr(error.message, cause));
}

static void *create_on_another_thread(void *unused)
{
    expect_refusal(MPI_COMM_SELF, "only the thread that started MPI");
    return unused;
}

static void test_only_the_main_thread_is_funneled(void)
{
    int level;
    pthread_t other;
    MPI_Query_thread(&level);
    if (level != MPI_THREAD_FUNNELED) /* MPI may give more than was asked for */
        return;
    CHECK(pthread_create(&other, NULL, create_on_another_thread, NULL) == 0);
    pthread_join(other, NULL);
}

static void test_an_intercommunicator_is_refused(int rank)
{
    MPI_Comm half, both;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &both);
    expect_refusal(both, "intercommunicator");
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

static bool has_handler(MPI_Comm communicator, MPI_Errhandler expected)
{
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(communicator, &handler);
    bool same = handler == expected;
    MPI_Errhandler_free(&handler);
    return same;
}

static void test_blacs_never_goes_on_after_an_error(const covey_context *context)
{
    int system;
    process_grid grid = grid_create(context->communicator, 1);
    Cblacs_get(grid.handle, SYSTEM_HANDLE_OF_GRID, &system);
    CHECK(has_handler(Cblacs2sys_handle(system), MPI_ERRORS_ARE_FATAL));
    CHECK(has_handler(context->communicator, MPI_ERRORS_RETURN));
    Cfree_blacs_system_handle(system);
    grid_release(&grid);
}

static void test_abandoning_spares_a_name_that_another_job_has_taken(covey_context *context)
{
    char own[] = "/tmp/covey-own-XXXXXX", lost[] = "/tmp/covey-lost-XXXXXX";
    int held = mkstemp(lost);
    CHECK(held >= 0 && close(mkstemp(own)) == 0);
    context_note_temporaries(context, own);
    context_note_temporaries(context, lost);
    CHECK(unlink(lost) == 0 && close(creat(lost, 0600)) == 0);
    covey_context_abandon(context);
    CHECK(access(own, F_OK) != 0 && unlink(lost) == 0 && close(held) == 0);
}

int main(void)
{
    covey_context *context = ranks_begin();
    expect_refusal(MPI_COMM_NULL, "MPI_COMM_NULL");
    test_only_the_main_thread_is_funneled();
    if (context->size > 1)
        test_an_intercommunicator_is_refused(context->rank);
    test_abandoning_spares_a_name_that_another_job_has_taken(context);
    test_blacs_never_goes_on_after_an_error(context);
    return ranks_end(context);
}
