/* One timed stretch of work on one thread. Plain data, which may be sent to another rank. */
#ifndef COVEY_TELEMETRY_SPAN_H
#define COVEY_TELEMETRY_SPAN_H

#include "src/base/locality.h"
#include "src/telemetry/counters.h"

/* Traces store these numbers: add new phases at the end. */
typedef enum {
    PHASE_READ,
    PHASE_FIT,
    PHASE_COMBINE,
    PHASE_PREDICT,
    PHASE_WRITE,
    PHASE_ENCODE,
    PHASE_MULTIPLY,
    PHASE_DECODE,
    PHASE_GRADIENT,
    PHASE_PROBE,
    PHASE_COUNT
} job_phase;

typedef enum { SPAN_DONE, SPAN_CANCELLED, SPAN_FAILED } span_ending;

enum { NO_TASK = -1, MAIN_THREAD = 0 };

typedef struct {
    uint32_t rank, thread; /* compute threads count from 1 */
    uint32_t phase;        /* a job_phase */
    uint32_t ending;       /* a span_ending */
    int64_t task;
    double start, end;  /* seconds on the context's clock, which all ranks share */
    int64_t steps;      /* trees, batches or panels */
    int64_t bytes;      /* of the task's order and result */
    double cpu_seconds; /* of its own thread */
    int64_t threads;    /* that it was allowed */
    shard_traffic traffic;
    int64_t counts[COUNTER_COUNT];
} span;

#endif
