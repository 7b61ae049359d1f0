/* The root's record of a job, and the trace file that it becomes. docs/telemetry.md has the format.
 */
#ifndef COVEY_TELEMETRY_RECORDER_H
#define COVEY_TELEMETRY_RECORDER_H

#include "src/base/buffer.h"
#include "src/base/files.h"
#include "src/telemetry/trace.h"

#include <jansson.h>

/* A zeroed recorder is empty. One thread uses it. */
typedef struct {
    buffer spans;            /* of span */
    buffer ranks;            /* of rank_facts */
    double origin;           /* the job's start on the context's clock */
    counter_choice counters; /* set before the first briefing */
} recorder;

void recorder_begin(recorder *record, size_t ranks, double origin);

/* Replaces what is known of a rank. */
void recorder_rank(recorder *record, size_t rank, const rank_facts *facts);
void recorder_add(recorder *record, const span *timed);

/* The sum over all spans. */
shard_traffic recorder_traffic(const recorder *record);

/* `job` is the kind of job, such as "train", and `summary` is borrowed. */
covey_status recorder_write(const recorder *record, const char *job, json_t *summary,
                            const file *target, covey_error *error);

void recorder_release(recorder *record);

#endif
