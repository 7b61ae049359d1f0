/* What outlives a job: the communicator, the mailbox, and the outcome of the last job. */
#ifndef COVEY_RUNTIME_CONTEXT_H
#define COVEY_RUNTIME_CONTEXT_H

#include "src/base/clock.h"
#include "src/base/memory_limit.h"
#include "src/runtime/depot.h"

#include <covey/context.h>
#include <pthread.h>
#include <stdatomic.h>

enum { ROOT = 0 };

struct covey_context {
    MPI_Comm communicator; /* MPI_COMM_NULL in a context of one rank that makes no call of MPI */
    int rank, size;
    size_t cores;                    /* this rank's share of its mask, as far as it can use it */
    size_t mask_cores, mask_sharers; /* the cores in that mask, and the ranks that have it */
    int *node_of;                    /* for each rank, the lowest rank on its node */
    size_t ranks_on_node;            /* this one included */
    double epoch; /* when it left the one collective call, as all did at about that time */
    mailbox mail;
    depot *depot;
    atomic_bool stop_requested;

    /* On the root. A rank that was given up on may still answer, during a later job: whatever it
     * sends is dropped until it has said goodbye to each of the jobs that it missed. */
    uint32_t *goodbyes_owed;
    uint64_t setups, sums; /* likewise counted over all jobs */
    buffer lost_ranks;     /* of int */
    char *summary;

    pthread_mutex_t temporaries_lock;
    buffer temporaries; /* inodes and paths, which covey_context_abandon() removes */
};

/* Notes a file of the running job that must not outlive it. It need not exist yet. */
void context_note_temporaries(covey_context *context, const char *path);

/* Call it before the job lets go of those paths, since another job may then take them. */
void context_forget_temporaries(covey_context *context);

/* This rank's limit. `asked` is the root's "memory" option, which is 0 when it was not given. */
static inline memory_limit context_memory_limit(const covey_context *context, double asked)
{
    return memory_limit_for(asked, context->ranks_on_node);
}

/* Seconds on a clock that the ranks roughly share. The root corrects the spans of the others. */
static inline double context_now(const covey_context *context)
{
    return clock_now() - context->epoch;
}

#endif
