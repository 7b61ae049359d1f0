/* The memory that a profiled rank shares with its monitor. The rank only adds to running totals,
 * and waits only as MPI starts and ends. All else is the monitor's work, so it goes on while the
 * rank hangs or is stopped, and outlives a crash. */
#ifndef COVEY_PROFILE_BOARD_H
#define COVEY_PROFILE_BOARD_H

#include "src/base/clock.h"
#include "src/profile/calls.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <sys/types.h>

/* Holds the path by which the program's processes can open the board. */
#define BOARD_VARIABLE "COVEY_PROFILE_BOARD"

typedef enum {
    RANK_ABSENT,
    RANK_STARTING, /* a process has taken the board, and is in MPI_Init */
    RANK_RUNNING,
    RANK_FINALIZED,
    RANK_FOREIGN /* its MPI has handles that we don't know */
} rank_stage;

enum {
    CALL_BITS = 8,
    SIGNATURES = 1 << 12, /* hashes of a call, its place in the code and its peer */
    HISTORY_CALLS = 1 << 12,
    SIGHTING_ROOM = 1 << 12,
    NO_PEER = -1
};

_Static_assert(CALL_COUNT <= 1 << CALL_BITS, "a call's number must fit beside the time");

/* It has one writer, so adding needs no lock. Times are in nanoseconds. */
typedef _Atomic int64_t tally;

static inline int64_t tally_read(const tally *total)
{
    return atomic_load_explicit(total, memory_order_acquire);
}

static inline void tally_set(tally *total, int64_t value)
{
    atomic_store_explicit(total, value, memory_order_release);
}

static inline void tally_add(tally *total, int64_t amount)
{
    tally_set(total, atomic_load_explicit(total, memory_order_relaxed) + amount);
}

typedef struct {
    tally calls, time, bytes;
} call_totals;

typedef struct {
    tally cpu, runnable, counts[COUNTER_COUNT];
} phase_usage;

typedef struct {
    uint32_t signature;
    float computed; /* the time since the call before */
} past_call;

/* One side's view of a sampled message, or of a meeting of all ranks. */
typedef struct {
    int64_t from, until; /* ready for it, and done with it */
    int64_t number;      /* among those with this peer in this direction */
    int64_t bytes;       /* -1 on the receiving side */
    int32_t peer, tag;   /* NO_PEER for a meeting */
    double stands_for;   /* messages */
} sighting;

typedef struct {
    /* Set before the program starts. */
    pid_t launched;
    counter_choice counters;
    sem_t wake;           /* the monitor */
    pthread_mutex_t busy; /* robust; the monitor holds it from when it `watches` to its end */
    atomic_bool watches;
    atomic_bool may_start; /* MPI: an earlier run's logs are gone, or another rank sees to that */

    atomic_bool has_exited;  /* the launched process, or the rank's */
    atomic_bool has_company; /* another MPI process found the board taken */
    _Atomic rank_stage stage;

    /* Set before the rank runs. Times count from `origin`, on the monotonic clock. */
    pid_t process, thread;
    int32_t rank, ranks;
    int64_t origin;
    char program[256];

    /* These change before the totals do. So whoever reads the totals first may miss the latest
     * stretch, and never counts one twice. */
    tally position;         /* since when, above CALL_BITS, and in which call */
    tally polling;          /* likewise, of the first poll since any other call; else 0 */
    tally peer;             /* whom that call waits for */
    tally site;             /* of the last call that ended a long computation */
    tally cpu, runnable;    /* the thread's own accounts, as far as `usage` has them */
    tally missing_counters; /* a bit for each */

    call_totals calls[CALL_COUNT];
    phase_usage usage[PROGRAM_PHASES];

    tally history_count, sighting_count; /* of all that went into these rings */
    _Atomic past_call history[HISTORY_CALLS];
    tally occurrences[SIGNATURES];
    sighting sightings[SIGHTING_ROOM];
} board;

static inline double seconds_of(int64_t nanoseconds)
{
    return 1e-9 * (double)nanoseconds;
}

static inline int64_t board_now(const board *shared)
{
    return clock_nanoseconds(CLOCK_MONOTONIC) - shared->origin;
}

static inline mpi_call call_at(int64_t position)
{
    return (mpi_call)(position & ((1 << CALL_BITS) - 1));
}

/* An index into `usage`. */
static inline size_t usage_of_call(size_t call)
{
    return call_kinds[call].phase - PHASE_COMPUTE;
}

#endif
