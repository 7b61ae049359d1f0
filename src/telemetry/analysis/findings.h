/* What went wrong in a run, where, and what it cost. */
#ifndef COVEY_TELEMETRY_ANALYSIS_FINDINGS_H
#define COVEY_TELEMETRY_ANALYSIS_FINDINGS_H

#include "src/base/arena.h"
#include "src/telemetry/trace.h"

typedef enum {
    FINDING_SLOW_RANK,
    FINDING_FROZEN_RANK,
    FINDING_SLOW_NODE,
    FINDING_SLOW_SWITCH,
    FINDING_IMBALANCE,
    FINDING_IO_WAIT,
    FINDING_OVERSUBSCRIBED,
    FINDING_HANG,
    FINDING_KIND_COUNT
} finding_kind;

/* Such as "slow_rank". */
static inline const char *finding_kind_name(finding_kind kind)
{
    static const char *const names[FINDING_KIND_COUNT] = {
        "slow_rank", "frozen_rank", "slow_node",      "slow_switch",
        "imbalance", "io_wait",     "oversubscribed", "hang",
    };
    return names[kind];
}

typedef struct {
    finding_kind kind;
    const uint32_t *ranks; /* ascending */
    size_t rank_count;
    const char *location; /* the name of a node or switch, a rank's node, or "job" */
    const char *cause;    /* "compute" or "transfer" for what is slow, and otherwise "" */
    double factor;        /* how many times slower than the baseline, or NaN */
    double from, until;   /* seconds since the job began */
    double cost_seconds;  /* by which the job would have ended sooner without it */
    const char *text;     /* in plain words, with the cost and what to change */
} finding;

typedef struct {
    double busy_seconds, wait_seconds; /* summed over its threads */
    double compute_factor;  /* its time for a unit of work over the baseline; NaN if unknown */
    double transfer_factor; /* likewise for its messages */
    bool is_outlier;        /* a finding blames it, or it was the straggler of some iterations */
} rank_verdict;

/* One phase's time for a unit of work over the baseline, by rank and iteration. */
typedef struct {
    job_phase phase;
    size_t columns;
    int64_t first_iteration, iterations_per_column;
    float *factors;        /* `columns` for each rank; NaN where the rank did nothing */
    double balance_saving; /* seconds that perfect balance would save in this phase */
} heat_map;

typedef struct {
    finding *findings; /* the costliest first */
    size_t finding_count;
    rank_verdict *ranks;
    heat_map *heat_maps; /* of the phases that have work */
    size_t heat_map_count;
    double balance_saving; /* over all phases */
    const char *verdict;   /* one sentence on the whole run */
    arena memory;
} analysis;

/* A run, and what was found in it. */
typedef struct {
    const trace *run;
    const analysis *found;
    size_t threads; /* that further passes over its spans may use */
} studied_run;

#endif
