/* The root's record of a job, and the trace file that it becomes. docs/telemetry.md has the format.
 */
#ifndef COVEY_TELEMETRY_RECORDER_H
#define COVEY_TELEMETRY_RECORDER_H

#include "src/base/buffer.h"
#include "src/base/files.h"
#include "src/telemetry/span.h"

#include <jansson.h>

/* Where a rank runs. Plain data, which may be sent to another rank. */
typedef struct {
    char path[128]; /* switches from the top down, then the node, joined by '/' */
} rank_place;

/* From Slurm's topology where there is one, and otherwise the host's name. */
rank_place place_of_this_process(void);
const char *place_node(const rank_place *place);

/* A zeroed recorder is empty. One thread uses it. */
typedef struct {
    buffer spans;  /* of span */
    buffer places; /* of rank_place, by rank; empty for a rank that never answered */
    double origin; /* the job's start on the context's clock */
} recorder;

void recorder_begin(recorder *record, size_t ranks, double origin);
void recorder_place(recorder *record, size_t rank, const rank_place *place);
void recorder_add(recorder *record, const span *timed);

/* The sum over all spans. */
shard_traffic recorder_traffic(const recorder *record);

/* `job` is the kind of job, such as "train", and `summary` is borrowed. */
covey_status recorder_write(const recorder *record, const char *job, json_t *summary,
                            const file *target, covey_error *error);

void recorder_release(recorder *record);

#endif
