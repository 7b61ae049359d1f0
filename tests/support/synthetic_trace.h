/* Traces of imaginary jobs with planted faults. The spans are computed anew in each pass, so a
 * trace of millions takes no memory. */
#ifndef COVEY_TESTS_SYNTHETIC_TRACE_H
#define COVEY_TESTS_SYNTHETIC_TRACE_H

#include "src/telemetry/trace.h"

#include <stdbool.h>

typedef enum {
    FAULT_NONE,
    FAULT_SLOW_COMPUTE,
    FAULT_SLOW_TRANSFER,
    FAULT_FROZEN,       /* for good */
    FAULT_MOVING,       /* the ranks take turns to compute slowly, for `spell` seconds each */
    FAULT_SLOW_FILES,   /* the added time goes into reading */
    FAULT_CROWDED,      /* the job's own threads share cores, unevenly */
    FAULT_FOREIGN_LOAD, /* another process takes the core */
    FAULT_MORE_WORK     /* the tasks are larger, and the rank is healthy */
} fault_kind;

typedef struct {
    fault_kind kind;
    size_t first_rank, rank_count;
    double factor;
    double from, until; /* seconds; an `until` of 0 is never */
    double spell;
} planted_fault;

enum { MOST_FAULTS = 8 };

/* Rank r is on node "n<r / ranks_per_node>". Nodes hang under switches "s0", "s1" and so on, these
 * under "g0", "g1" and so on, and all under "top". A fan-out of 0 leaves its level out. */
typedef struct {
    size_t ranks, ranks_per_node, nodes_per_switch, switches_per_group;
    const char *node_prefix; /* in place of "n", unless NULL */

    /* Of a healthy rank. A pool of tasks lasts `seconds`, and a slow rank gets through fewer. In
     * rounds, every rank waits for the slowest, and the job takes longer. */
    size_t spans_per_rank, steps_per_span;
    double seconds;
    bool in_rounds;
    size_t unthinned_rounds; /* unless 0, a later round R is recorded with the chance this / R */

    /* Unless 0, ranks take turns to add this many spans, as in a real job's trace. Otherwise they
     * come one after the other, as in a profile. */
    size_t spans_per_turn;

    double chores_from; /* unless 0, the root combines from then until the work ends */

    double noise; /* the standard deviation of the logarithm of a span's time */
    uint64_t seed;
    planted_fault faults[MOST_FAULTS];
} synthetic_job;

/* A healthy pool of 60 s, with 100 spans a rank, 2 ranks a node and 2 nodes a switch. */
synthetic_job synthetic_job_of(size_t ranks);

/* For trace_close(). NULL if memory runs out. */
trace *synthetic_trace(const synthetic_job *job);

#endif
