/* Preloaded into one rank, it makes that rank go wrong at the moment that MISHAP names:
 *
 *     threads            no thread can be started once MPI has been
 *     gathering          it freezes after its last word to the root
 *     before-finalize    it freezes as it enters MPI_Finalize
 *     after-finalize     it freezes as it leaves MPI_Finalize, when the others are free to go
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* A handle is an int or a pointer, and travels in one register, so this needs no MPI's header. */
int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided);
int PMPI_Ibarrier(void *comm, void *request);
int PMPI_Finalize(void);

static bool mpi_is_up;

static bool is_wanted(const char *mishap)
{
    const char *wanted = getenv("MISHAP");
    return wanted && strcmp(wanted, mishap) == 0;
}

static void freeze_if(const char *mishap)
{
    if (is_wanted(mishap))
        raise(SIGSTOP);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    int code = PMPI_Init_thread(argc, argv, required, provided);
    mpi_is_up = true;
    return code;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg)
{
    __typeof__(pthread_create) *create;
    *(void **)&create = dlsym(RTLD_NEXT, "pthread_create");
    return mpi_is_up && is_wanted("threads") ? EAGAIN : create(thread, attr, start_routine, arg);
}

int MPI_Ibarrier(void *comm, void *request)
{
    freeze_if("gathering");
    return PMPI_Ibarrier(comm, request);
}

int MPI_Finalize(void)
{
    freeze_if("before-finalize");
    int code = PMPI_Finalize();
    freeze_if("after-finalize");
    return code;
}
