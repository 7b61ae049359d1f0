/* Preloaded into one rank, it makes that rank go wrong at the moment that MISHAP names:
 *
 *     in-init            it freezes a second after it has called MPI_Init_thread
 *     slow-init          that call takes five seconds longer
 *     in-context         it freezes as it joins the last collective call of covey_context_create
 *     slow-flush         each flush to the disk takes five seconds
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
#include <unistd.h>

/* A handle is an int or a pointer, and travels in one register, so this needs no MPI's header. */
int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided);
int PMPI_Ibarrier(void *comm, void *request);
int PMPI_Iallgather(const void *own, int own_count, void *own_type, void *all, int count,
                    void *type, void *comm, void *request);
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

static void linger_if(const char *mishap, unsigned seconds)
{
    for (unsigned left = is_wanted(mishap) ? seconds : 0; left > 0;)
        left = sleep(left);
}

int fsync(int fd)
{
    __typeof__(fsync) *flush;
    *(void **)&flush = dlsym(RTLD_NEXT, "fsync");
    linger_if("slow-flush", 5);
    return flush(fd);
}

int MPI_Iallgather(const void *own, int own_count, void *own_type, void *all, int count, void *type,
                   void *comm, void *request)
{
    freeze_if("in-context");
    return PMPI_Iallgather(own, own_count, own_type, all, count, type, comm, request);
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    linger_if("slow-init", 5);
    linger_if("in-init", 1);
    freeze_if("in-init");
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
