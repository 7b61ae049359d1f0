/* The analytic estimate of what each mode of prediction takes, once the rows have been read. */
#ifndef COVEY_PREDICTOR_INFERENCE_MODE_COST_H
#define COVEY_PREDICTOR_INFERENCE_MODE_COST_H

#include "predictor/inference/node_speed.h"
#include "predictor/inference/workload.h"

typedef enum { MODE_DATA, MODE_MODEL, MODE_CODED, MODE_COUNT } mode_kind;

/* As --mode spells it. */
const char *mode_kind_name(mode_kind mode);

/* Between rank 0 and another, as tasks see it. */
typedef struct {
    double latency;   /* seconds from ordering an empty task to having its result */
    double bandwidth; /* bytes a second */
} link_speed;

/* What is assumed of a link that was not measured. */
#define LINK_NOMINAL ((link_speed){5e-4, 1e9})

typedef struct {
    const node_speed *ranks; /* rank 0 has some cores */
    size_t rank_count;
    link_speed link;
    size_t tolerance; /* of the mode `coded`; below `rank_count` */
} inference_cluster;

/* Seconds, one after another. */
typedef struct {
    double load, compute, transfer, write;
} mode_parts;

static inline double mode_parts_seconds(const mode_parts *parts)
{
    return parts->load + parts->compute + parts->transfer + parts->write;
}

/* False for a mode that would only run as `data` does. */
bool mode_applies(mode_kind mode, const inference_workload *work, size_t rank_count);

/* For a mode that applies. The total is finite and above zero. */
mode_parts mode_estimate(mode_kind mode, const inference_workload *work,
                         const inference_cluster *cluster);

#endif
