/* The MPI calls that a profile times. Others count as computation: they are local and short. */
#ifndef COVEY_PROFILE_CALLS_H
#define COVEY_PROFILE_CALLS_H

#include "src/telemetry/span.h"

/* What a call means for the sampling of messages. */
typedef enum {
    ROLE_NONE,
    ROLE_SEND,
    ROLE_START_SEND,
    ROLE_RECEIVE,
    ROLE_START_RECEIVE,
    ROLE_EXCHANGE,  /* MPI_Sendrecv */
    ROLE_REPLACE,   /* MPI_Sendrecv_replace */
    ROLE_UNCOUNTED, /* messages may now go unseen, or survive errors that sampling would alter */
    ROLE_AWAIT_ONE, /* it returns when its requests are complete, as does the next */
    ROLE_AWAIT_ALL,
    ROLE_MAY_COMPLETE, /* it may end some requests, or be followed by calls that go unseen */
    ROLE_MEETING,      /* no rank leaves it before all have entered */
    ROLE_FREES_COMMUNICATOR
} call_role;

/* What its count of items stands for. */
typedef enum { COUNT_TOTAL, COUNT_FOR_EACH_RANK, COUNT_LISTED_BY_RANK } count_kind;

typedef struct {
    const char *name; /* NULL for the time outside MPI */
    job_phase phase;
    call_role role;
    count_kind counts;
    bool is_irregular; /* how often it is called depends on timing */

    /* Positions among its arguments, from 1, or 0 for none. The buffer comes before the count, and
     * a message's tag after the peer. A root counts as a peer. */
    uint8_t count, type, peer, comm;
} call_kind;

#define ITEMS(at) .count = (at), .type = (at) + 1
#define MESSAGE(its_role) .role = ROLE_##its_role, .peer = 4, .comm = 6
#define ROOTED(at, root) ITEMS(at), .peer = (root)
#define TO_EACH .count = 2, .type = 3, .comm = 7, .counts = COUNT_FOR_EACH_RANK
#define TO_LISTED .count = 2, .type = 4, .comm = 9, .counts = COUNT_LISTED_BY_RANK
#define IRREGULAR(its_role) .role = ROLE_##its_role, .is_irregular = true

/* ROW(name without "MPI_", phase, other fields...) */
#define TIMED_CALLS(ROW)                                                                       \
    ROW(Send, SEND, ITEMS(2), MESSAGE(SEND))                                                   \
    ROW(Ssend, SEND, ITEMS(2), MESSAGE(SEND))                                                  \
    ROW(Rsend, SEND, ITEMS(2), MESSAGE(SEND))                                                  \
    ROW(Bsend, SEND, ITEMS(2), .role = ROLE_UNCOUNTED, .peer = 4)                              \
    ROW(Isend, SEND, ITEMS(2), MESSAGE(START_SEND))                                            \
    ROW(Issend, SEND, ITEMS(2), MESSAGE(START_SEND))                                           \
    ROW(Irsend, SEND, ITEMS(2), MESSAGE(START_SEND))                                           \
    ROW(Ibsend, SEND, ITEMS(2), .role = ROLE_UNCOUNTED, .peer = 4)                             \
    ROW(Start, SEND, .role = ROLE_UNCOUNTED)                                                   \
    ROW(Startall, SEND, .role = ROLE_UNCOUNTED)                                                \
    ROW(Recv, RECEIVE, MESSAGE(RECEIVE))                                                       \
    ROW(Irecv, RECEIVE, MESSAGE(START_RECEIVE))                                                \
    ROW(Mrecv, RECEIVE, .role = ROLE_UNCOUNTED)                                                \
    ROW(Imrecv, RECEIVE, .role = ROLE_UNCOUNTED)                                               \
    ROW(Sendrecv, RECEIVE, ITEMS(2), .role = ROLE_EXCHANGE, .peer = 4, .comm = 11)             \
    ROW(Sendrecv_replace, RECEIVE, ITEMS(2), .role = ROLE_REPLACE, .peer = 4, .comm = 8)       \
    ROW(Probe, WAIT, .peer = 1)                                                                \
    ROW(Mprobe, WAIT, .peer = 1)                                                               \
    ROW(Wait, WAIT, .role = ROLE_AWAIT_ONE)                                                    \
    ROW(Waitall, WAIT, .role = ROLE_AWAIT_ALL)                                                 \
    ROW(Waitany, WAIT, .role = ROLE_MAY_COMPLETE)                                              \
    ROW(Waitsome, WAIT, IRREGULAR(MAY_COMPLETE))                                               \
    ROW(Request_free, WAIT, IRREGULAR(MAY_COMPLETE))                                           \
    ROW(Cancel, WAIT, IRREGULAR(UNCOUNTED))                                                    \
    ROW(Barrier, BARRIER, .role = ROLE_MEETING, .comm = 1)                                     \
    ROW(Ibarrier, BARRIER, )                                                                   \
    ROW(Bcast, COLLECTIVE, ROOTED(2, 4))                                                       \
    ROW(Ibcast, COLLECTIVE, ROOTED(2, 4))                                                      \
    ROW(Reduce, COLLECTIVE, ROOTED(3, 6))                                                      \
    ROW(Ireduce, COLLECTIVE, ROOTED(3, 6))                                                     \
    ROW(Allreduce, COLLECTIVE, ITEMS(3), .role = ROLE_MEETING, .comm = 6)                      \
    ROW(Iallreduce, COLLECTIVE, ITEMS(3))                                                      \
    ROW(Scan, COLLECTIVE, ITEMS(3))                                                            \
    ROW(Iscan, COLLECTIVE, ITEMS(3))                                                           \
    ROW(Exscan, COLLECTIVE, ITEMS(3))                                                          \
    ROW(Iexscan, COLLECTIVE, ITEMS(3))                                                         \
    ROW(Reduce_scatter, COLLECTIVE, ITEMS(3), .comm = 6, .counts = COUNT_LISTED_BY_RANK)       \
    ROW(Ireduce_scatter, COLLECTIVE, ITEMS(3), .comm = 6, .counts = COUNT_LISTED_BY_RANK)      \
    ROW(Reduce_scatter_block, COLLECTIVE, ITEMS(3), .comm = 6, .counts = COUNT_FOR_EACH_RANK)  \
    ROW(Ireduce_scatter_block, COLLECTIVE, ITEMS(3), .comm = 6, .counts = COUNT_FOR_EACH_RANK) \
    ROW(Gather, COLLECTIVE, ROOTED(2, 7))                                                      \
    ROW(Igather, COLLECTIVE, ROOTED(2, 7))                                                     \
    ROW(Gatherv, COLLECTIVE, ROOTED(2, 8))                                                     \
    ROW(Igatherv, COLLECTIVE, ROOTED(2, 8))                                                    \
    ROW(Scatter, COLLECTIVE, ROOTED(5, 7))                                                     \
    ROW(Iscatter, COLLECTIVE, ROOTED(5, 7))                                                    \
    ROW(Scatterv, COLLECTIVE, ROOTED(6, 8))                                                    \
    ROW(Iscatterv, COLLECTIVE, ROOTED(6, 8))                                                   \
    ROW(Allgather, COLLECTIVE, ITEMS(5))                                                       \
    ROW(Iallgather, COLLECTIVE, ITEMS(5))                                                      \
    ROW(Allgatherv, COLLECTIVE, ITEMS(2))                                                      \
    ROW(Iallgatherv, COLLECTIVE, ITEMS(2))                                                     \
    ROW(Alltoall, COLLECTIVE, TO_EACH)                                                         \
    ROW(Ialltoall, COLLECTIVE, TO_EACH)                                                        \
    ROW(Alltoallv, COLLECTIVE, TO_LISTED)                                                      \
    ROW(Ialltoallv, COLLECTIVE, TO_LISTED)                                                     \
    ROW(Alltoallw, COLLECTIVE, )                                                               \
    ROW(Ialltoallw, COLLECTIVE, )                                                              \
    ROW(Neighbor_allgather, COLLECTIVE, ITEMS(2))                                              \
    ROW(Neighbor_allgatherv, COLLECTIVE, ITEMS(2))                                             \
    ROW(Neighbor_alltoall, COLLECTIVE, )                                                       \
    ROW(Neighbor_alltoallv, COLLECTIVE, )                                                      \
    ROW(Neighbor_alltoallw, COLLECTIVE, )                                                      \
    ROW(Put, ONE_SIDED, ITEMS(2), .peer = 4)                                                   \
    ROW(Rput, ONE_SIDED, ITEMS(2), .peer = 4)                                                  \
    ROW(Get, ONE_SIDED, ITEMS(2), .peer = 4)                                                   \
    ROW(Rget, ONE_SIDED, ITEMS(2), .peer = 4)                                                  \
    ROW(Accumulate, ONE_SIDED, ITEMS(2), .peer = 4)                                            \
    ROW(Raccumulate, ONE_SIDED, ITEMS(2), .peer = 4)                                           \
    ROW(Get_accumulate, ONE_SIDED, ITEMS(5), .peer = 7)                                        \
    ROW(Rget_accumulate, ONE_SIDED, ITEMS(5), .peer = 7)                                       \
    ROW(Fetch_and_op, ONE_SIDED, IRREGULAR(NONE))                                              \
    ROW(Compare_and_swap, ONE_SIDED, IRREGULAR(NONE))                                          \
    ROW(Win_fence, ONE_SIDED, )                                                                \
    ROW(Win_start, ONE_SIDED, )                                                                \
    ROW(Win_complete, ONE_SIDED, )                                                             \
    ROW(Win_post, ONE_SIDED, )                                                                 \
    ROW(Win_wait, ONE_SIDED, )                                                                 \
    ROW(Win_lock, ONE_SIDED, )                                                                 \
    ROW(Win_lock_all, ONE_SIDED, )                                                             \
    ROW(Win_unlock, ONE_SIDED, )                                                               \
    ROW(Win_unlock_all, ONE_SIDED, )                                                           \
    ROW(Win_flush, ONE_SIDED, )                                                                \
    ROW(Win_flush_all, ONE_SIDED, )                                                            \
    ROW(Win_flush_local, ONE_SIDED, )                                                          \
    ROW(Win_flush_local_all, ONE_SIDED, )                                                      \
    ROW(File_open, FILE, )                                                                     \
    ROW(File_close, FILE, )                                                                    \
    ROW(File_delete, FILE, )                                                                   \
    ROW(File_sync, FILE, )                                                                     \
    ROW(File_set_size, FILE, )                                                                 \
    ROW(File_preallocate, FILE, )                                                              \
    ROW(File_set_view, FILE, )                                                                 \
    FILE_CALLS(ROW, read)                                                                      \
    FILE_CALLS(ROW, write)                                                                     \
    ROW(Comm_dup, MPI_SETUP, )                                                                 \
    ROW(Comm_split, MPI_SETUP, )                                                               \
    ROW(Comm_split_type, MPI_SETUP, )                                                          \
    ROW(Comm_create, MPI_SETUP, )                                                              \
    ROW(Comm_create_group, MPI_SETUP, )                                                        \
    ROW(Comm_free, MPI_SETUP, .role = ROLE_FREES_COMMUNICATOR)                                 \
    ROW(Comm_disconnect, MPI_SETUP, .role = ROLE_FREES_COMMUNICATOR)                           \
    ROW(Intercomm_create, MPI_SETUP, )                                                         \
    ROW(Intercomm_merge, MPI_SETUP, )                                                          \
    ROW(Cart_create, MPI_SETUP, )                                                              \
    ROW(Cart_sub, MPI_SETUP, )                                                                 \
    ROW(Dist_graph_create, MPI_SETUP, )                                                        \
    ROW(Dist_graph_create_adjacent, MPI_SETUP, )                                               \
    ROW(Win_create, MPI_SETUP, )                                                               \
    ROW(Win_create_dynamic, MPI_SETUP, )                                                       \
    ROW(Win_allocate, MPI_SETUP, )                                                             \
    ROW(Win_allocate_shared, MPI_SETUP, )                                                      \
    ROW(Win_free, MPI_SETUP, )                                                                 \
    ROW(Comm_set_errhandler, MPI_SETUP, IRREGULAR(UNCOUNTED))                                  \
    ROW(Errhandler_set, MPI_SETUP, IRREGULAR(UNCOUNTED))                                       \
    ROW(Abort, MPI_SETUP, )

/* A program may make many millions of these a second, while it waits. They come last. */
#define POLLS(ROW)                              \
    ROW(Iprobe, WAIT, IRREGULAR(MAY_COMPLETE))  \
    ROW(Improbe, WAIT, IRREGULAR(MAY_COMPLETE)) \
    ROW(Test, WAIT, IRREGULAR(MAY_COMPLETE))    \
    ROW(Testall, WAIT, IRREGULAR(MAY_COMPLETE)) \
    ROW(Testany, WAIT, IRREGULAR(MAY_COMPLETE)) \
    ROW(Testsome, WAIT, IRREGULAR(MAY_COMPLETE))

#define FILE_CALLS(ROW, verb)                       \
    ROW(File_##verb, FILE, ITEMS(3))                \
    ROW(File_##verb##_all, FILE, ITEMS(3))          \
    ROW(File_##verb##_at, FILE, ITEMS(4))           \
    ROW(File_##verb##_at_all, FILE, ITEMS(4))       \
    ROW(File_##verb##_shared, FILE, ITEMS(3))       \
    ROW(File_##verb##_ordered, FILE, ITEMS(3))      \
    ROW(File_##verb##_all_begin, FILE, ITEMS(3))    \
    ROW(File_##verb##_all_end, FILE, )              \
    ROW(File_##verb##_at_all_begin, FILE, ITEMS(4)) \
    ROW(File_##verb##_at_all_end, FILE, )           \
    ROW(File_i##verb, FILE, ITEMS(3))               \
    ROW(File_i##verb##_all, FILE, ITEMS(3))         \
    ROW(File_i##verb##_at, FILE, ITEMS(4))          \
    ROW(File_i##verb##_at_all, FILE, ITEMS(4))

#define CALL_NUMBER(name, ...) CALL_##name,
#define ALL_CALLS(ROW) ROW(Init, MPI_SETUP, ) ROW(Finalize, MPI_SETUP, ) TIMED_CALLS(ROW) POLLS(ROW)
typedef enum { CALL_NONE, ALL_CALLS(CALL_NUMBER) CALL_COUNT } mpi_call;

static inline bool call_is_poll(mpi_call call)
{
    return call > CALL_Abort;
}

extern const call_kind call_kinds[CALL_COUNT];

#endif
