#include "src/runtime/context.h"

#include "src/base/blas_room.h"
#include "src/base/random.h"
#include "src/base/sizes.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Hashes of where a rank runs. Ranks on one host share its memory, and its cores too if their masks
 * are equal. */
typedef struct {
    uint64_t host, mask;
} seat;

static uint64_t hash_of(const void *bytes, size_t size)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = random_derive(hash, ((const uint8_t *)bytes)[i]);
    return hash;
}

static void share_node(covey_context *context, const seat *all, size_t cores_in_mask)
{
    seat mine = all[context->rank];
    size_t sharers = 0;
    for (int rank = 0; rank < context->size; rank++) {
        int first =
            rank > 0 && all[rank - 1].host == all[rank].host ? context->node_of[rank - 1] : 0;
        while (all[first].host != all[rank].host)
            first++;
        context->node_of[rank] = first;
        context->ranks_on_node += all[rank].host == mine.host;
        sharers += all[rank].host == mine.host && all[rank].mask == mine.mask;
    }
    context->mask_cores = cores_in_mask;
    context->mask_sharers = sharers;
    context->cores = size_clamp(cores_in_mask / size_max(sharers, 1), 1, blas_affordable_threads());

    const char *granted = getenv("SLURM_CPUS_PER_TASK"); /* a site may not bind tasks at all */
    if (granted && *granted)
        context->cores = size_clamp(strtoul(granted, NULL, 10), 1, context->cores);
}

static covey_status gather_seats(const covey_context *context, const seat *mine, seat *all,
                                 covey_error *error)
{
    *all = *mine;
    if (context->communicator == MPI_COMM_NULL)
        return COVEY_OK;
    MPI_Request request;
    TRY(mpi_status(MPI_Iallgather(mine, 2, MPI_UINT64_T, all, 2, MPI_UINT64_T,
                                  context->communicator, &request),
                   "MPI_Iallgather", error));
    return mpi_wait(&request, error);
}

static covey_status meet_neighbours(covey_context *context, covey_error *error)
{
    char host[256] = {0};
    cpu_set_t mask[8] = {0}; /* room for 8192 CPUs */
    gethostname(host, sizeof host - 1);
    sched_getaffinity(0, sizeof mask, mask);
    seat mine = {hash_of(host, sizeof host), hash_of(mask, sizeof mask)};
    context->node_of = calloc((size_t)context->size, sizeof *context->node_of);
    seat *all = context->node_of ? calloc((size_t)context->size, sizeof *all) : NULL;
    if (!all)
        return NO_MEMORY(error);
    covey_status status = gather_seats(context, &mine, all, error);
    context->epoch = clock_now();
    if (status == COVEY_OK)
        share_node(context, all, (size_t)CPU_COUNT_S(sizeof mask, mask));
    free(all);
    return status;
}

static covey_status check_mpi_is_ready(covey_error *error)
{
    int started = 0, finished = 0, level = MPI_THREAD_SINGLE, is_main = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    if (started && !finished) {
        MPI_Query_thread(&level);
        MPI_Is_thread_main(&is_main);
    }
    if (level < MPI_THREAD_FUNNELED)
        return BAD_INPUT(error, "Covey computes on threads of its own: start MPI with "
                                "MPI_Init_thread and MPI_THREAD_FUNNELED or higher");
    if (level == MPI_THREAD_FUNNELED && !is_main)
        return BAD_INPUT(error, "with MPI_THREAD_FUNNELED, only the thread that started MPI may "
                                "make a context. Ask for MPI_THREAD_SERIALIZED.");
    return COVEY_OK;
}

static covey_status check_communicator(MPI_Comm communicator, covey_error *error)
{
    if (communicator == MPI_COMM_NULL)
        return BAD_INPUT(error, "this rank is not in the communicator: it is MPI_COMM_NULL");
    int joins_two_groups = 0;
    MPI_Comm_test_inter(communicator, &joins_two_groups);
    if (joins_two_groups)
        return BAD_INPUT(error, "an intercommunicator has no single rank 0. Pass the result of "
                                "MPI_Intercomm_merge.");
    return COVEY_OK;
}

/* MPICH 5 lends a sender 64 cells of shared memory for all the ranks of its node, so messages that
 * a frozen neighbour never reads would cut the sender off from the others. */
static void ration_neighbours(covey_context *context)
{
    for (int rank = ROOT + 1; rank < context->size; rank++)
        if (context->node_of[rank] == context->node_of[context->rank])
            mailbox_ration(&context->mail, rank);
}

static covey_status duplicate(covey_context *context, MPI_Comm communicator, covey_error *error)
{
    MPI_Request request;
    TRY(mpi_status(MPI_Comm_idup(communicator, &context->communicator, &request), "MPI_Comm_idup",
                   error));
    TRY(mpi_wait(&request, error));
    MPI_Comm_set_errhandler(context->communicator, MPI_ERRORS_RETURN);
    MPI_Comm_rank(context->communicator, &context->rank);
    MPI_Comm_size(context->communicator, &context->size);
    return COVEY_OK;
}

static covey_status join(covey_context *context, MPI_Comm communicator, covey_error *error)
{
    context->size = 1;
    if (communicator != MPI_COMM_NULL)
        TRY(duplicate(context, communicator, error));
    TRY(meet_neighbours(context, error));
    context->goodbyes_owed = calloc((size_t)context->size, sizeof *context->goodbyes_owed);
    if (!context->goodbyes_owed)
        return NO_MEMORY(error);
    TRY(mailbox_open(&context->mail, context->communicator, error));
    ration_neighbours(context);
    context->depot = depot_create(&context->mail, (size_t)context->size);
    return context->depot ? COVEY_OK : NO_MEMORY(error);
}

static covey_status create(MPI_Comm communicator, covey_context **context, covey_error *error)
{
    covey_context *made = calloc(1, sizeof *made);
    if (!made)
        return NO_MEMORY(error);
    made->communicator = MPI_COMM_NULL;
    pthread_mutex_init(&made->temporaries_lock, NULL);
    covey_status status = join(made, communicator, error);
    if (status == COVEY_OK)
        *context = made;
    else
        covey_context_free(made);
    return status;
}

covey_status covey_context_create(MPI_Comm communicator, covey_context **context,
                                  covey_error *error)
{
    *context = NULL;
    TRY(check_mpi_is_ready(error));
    TRY(check_communicator(communicator, error));
    return create(communicator, context, error);
}

covey_status covey_context_create_from_handle(MPI_Fint communicator, covey_context **context,
                                              covey_error *error)
{
    *context = NULL;
    TRY(check_mpi_is_ready(error));
    return covey_context_create(MPI_Comm_f2c(communicator), context, error);
}

covey_status covey_context_create_alone(covey_context **context, covey_error *error)
{
    *context = NULL;
    return create(MPI_COMM_NULL, context, error);
}

const char *covey_context_summary(const covey_context *context)
{
    return context->summary;
}

size_t covey_context_lost_ranks(const covey_context *context, const int **ranks)
{
    if (ranks)
        *ranks = BUFFER_ITEMS(&context->lost_ranks, int);
    return BUFFER_COUNT(&context->lost_ranks, int);
}

_Static_assert(ATOMIC_BOOL_LOCK_FREE == 2, "signal handlers may ask a job to stop");

void covey_context_stop(covey_context *context)
{
    atomic_store(&context->stop_requested, true);
}

/* 0 if there is no such file. */
static uint64_t inode_of(const char *path)
{
    struct stat about;
    return lstat(path, &about) == 0 ? about.st_ino : 0;
}

void context_note_temporaries(covey_context *context, const char *path)
{
    uint64_t inode = inode_of(path);
    pthread_mutex_lock(&context->temporaries_lock);
    buffer_put_u64(&context->temporaries, inode);
    buffer_put_string(&context->temporaries, path);
    pthread_mutex_unlock(&context->temporaries_lock);
}

void context_forget_temporaries(covey_context *context)
{
    pthread_mutex_lock(&context->temporaries_lock);
    buffer_release(&context->temporaries);
    pthread_mutex_unlock(&context->temporaries_lock);
}

void covey_context_abandon(covey_context *context)
{
    pthread_mutex_lock(&context->temporaries_lock);
    cursor noted = cursor_over(&context->temporaries);
    while (!context->temporaries.failed && noted.left > 0) {
        uint64_t inode = cursor_u64(&noted);
        const char *path = cursor_string(&noted);
        if (inode == 0 || inode == inode_of(path)) /* or another job has taken the name over */
            unlink(path);
    }
    buffer_release(&context->temporaries);
    pthread_mutex_unlock(&context->temporaries_lock);
}

void covey_context_free(covey_context *context)
{
    if (!context)
        return;
    depot_free(context->depot);
    mailbox_close(&context->mail);
    if (context->communicator != MPI_COMM_NULL)
        MPI_Comm_free(&context->communicator); /* collective in name, but local in MPICH */
    buffer_release(&context->lost_ranks);
    buffer_release(&context->temporaries);
    pthread_mutex_destroy(&context->temporaries_lock);
    free(context->node_of);
    free(context->goodbyes_owed);
    free(context->summary);
    free(context);
}
