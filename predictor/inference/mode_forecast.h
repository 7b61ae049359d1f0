/* The run-time model of prediction: the analytic estimates, corrected by what recorded runs have
 * taught, and the choice of a mode by them. docs/predicting.md describes both. */
#ifndef COVEY_PREDICTOR_INFERENCE_MODE_FORECAST_H
#define COVEY_PREDICTOR_INFERENCE_MODE_FORECAST_H

#include "predictor/inference/mode_cost.h"

typedef struct {
    bool applies;
    mode_parts estimate;
    double seconds;

    /* For the caller to fill in. */
    size_t memory_bytes;
    bool fits;
} mode_forecast;

/* From the analytic estimates alone, in microseconds. */
void forecast_estimate_modes(const inference_workload *work, const inference_cluster *cluster,
                             mode_forecast modes[MODE_COUNT]);

enum { RECORDED_RANK_LIMIT = 4 };

/* One job, run in each mode that applies. */
typedef struct {
    inference_workload work;
    node_speed ranks[RECORDED_RANK_LIMIT];
    size_t rank_count, tolerance;
    link_speed link;
    double seconds[MODE_COUNT];
} recorded_job;

static inline inference_cluster recorded_cluster(const recorded_job *job)
{
    return (inference_cluster){job->ranks, job->rank_count, job->link, job->tolerance};
}

typedef struct {
    const recorded_job *jobs;
    size_t count;
} job_records;

job_records shipped_jobs(void);

/* Learns from `records`, which takes a few milliseconds, and corrects the `seconds` of the modes
 * that forecast_estimate_modes() gave. */
covey_status forecast_correct_modes(job_records records, const inference_workload *work,
                                    const inference_cluster *cluster,
                                    mode_forecast modes[MODE_COUNT], covey_error *error);

typedef struct {
    mode_kind mode;
    const char *reason; /* a clause, for people */
} mode_verdict;

mode_verdict forecast_pick_mode(const mode_forecast modes[MODE_COUNT]);

#endif
