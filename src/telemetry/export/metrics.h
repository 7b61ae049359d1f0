/* The few figures on a job that monitoring gets, whether it runs or has ended. Their number does
 * not grow with the job's size. */
#ifndef COVEY_TELEMETRY_EXPORT_METRICS_H
#define COVEY_TELEMETRY_EXPORT_METRICS_H

#include "src/telemetry/analysis/analysis.h"

typedef enum {
    JOB_RUNNING,
    JOB_FINISHED,
    JOB_FAILED,
    JOB_STOPPED,
    JOB_UNFINISHED, /* all that a live log tells */
    JOB_STATE_COUNT
} job_state;

/* What is wrong with a rank. It is zeroed for a healthy one. */
typedef struct {
    double slowdown; /* times the baseline, if it is slow; NaN if only its silences show that */
    bool silent;
} rank_health;

typedef struct {
    rank_place place;
    double slowdown; /* of its slowest rank, or 0 */
    size_t silent_ranks;
} troubled_node;

enum { TROUBLED_NODE_LIMIT = 20 };

/* It can be copied. The texts are borrowed, and valid UTF-8. */
typedef struct {
    const char *job, *run_id, *slurm_job, *output;
    job_state state;
    double started, seconds;
    size_t ranks, slow_ranks, silent_ranks;
    double phase_seconds[PHASE_COUNT];
    size_t tasks_done;
    troubled_node nodes[TROUBLED_NODE_LIMIT];
    size_t node_count;
    const analysis *found; /* NULL until the whole run is analysed */
} job_metrics;

/* Takes the names, the start and the number of ranks from `run`. */
job_metrics metrics_begin(const trace *run, job_state state);

void metrics_add_span(job_metrics *metrics, const span *timed);

/* Replaces what is known of slow and silent ranks, and keeps the worst nodes. */
void metrics_set_health(job_metrics *metrics, const rank_facts *ranks, const rank_health *health);

covey_status metrics_of_run(const studied_run *studied, job_metrics *metrics, covey_error *error);

static inline bool finding_is_slowness(const finding *found)
{
    return found->kind == FINDING_SLOW_RANK || found->kind == FINDING_SLOW_NODE ||
           found->kind == FINDING_SLOW_SWITCH;
}

#endif
