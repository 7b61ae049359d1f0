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
    PHASE_SILENT, /* no work: the root heard nothing from the rank. It may overlap other spans. */

    /* Of a profiled program: outside MPI, and in each kind of call. */
    PHASE_COMPUTE,
    PHASE_SEND,
    PHASE_RECEIVE,
    PHASE_WAIT,
    PHASE_BARRIER,
    PHASE_COLLECTIVE,
    PHASE_ONE_SIDED,
    PHASE_FILE,
    PHASE_MPI_SETUP,
    PHASE_MESSAGE, /* no time: a sampled message has arrived from the rank in `family` */
    PHASE_COUNT
} job_phase;

enum { PROGRAM_PHASES = PHASE_MESSAGE - PHASE_COMPUTE };

/* A phase's name in traces and reports, such as "fit". */
const char *phase_name(job_phase phase);

/* A long task is cut into several spans, of which all but the last end with SPAN_CONTINUES. So the
 * spans of one thread never overlap, and every amount below adds up. */
typedef enum { SPAN_DONE, SPAN_CANCELLED, SPAN_FAILED, SPAN_CONTINUES } span_ending;

enum { NO_TASK = -1, NO_ITERATION = -1, MAIN_THREAD = 0 };

/* A count that was not measured is -1, and a time NaN. */
typedef struct {
    uint32_t rank, thread; /* compute threads count from 1 */
    uint32_t phase;        /* a job_phase */
    uint32_t ending;       /* a span_ending */
    int64_t task;
    double start, end; /* seconds on the context's clock; in a trace, since the job began */
    int64_t iteration; /* the round, or else the first of its task's steps that the span covers */
    int64_t steps;     /* trees, batches or panels */
    int64_t threads;   /* that it was allowed */

    /* Equal work takes a healthy thread equal time within one phase and family, such as the folds
     * of one member. The unit is the family's own, and 0 means that the work is unknown. */
    double work;
    uint32_t family;
    uint32_t is_backup; /* 1 if another copy of the task had started before */

    double cpu_seconds;      /* of its own thread */
    double runnable_seconds; /* that the thread was ready to run, and had no core */
    double io_seconds;       /* within the span, reading or writing files */
    double wait_seconds;     /* that the thread was idle before the span */

    /* The last span of a task has these for the whole task. */
    int64_t bytes;           /* of its order and result */
    double transfer_seconds; /* that these were on their way, outside the span */
    double task_seconds, predicted_seconds;

    shard_traffic traffic;
    int64_t counts[COUNTER_COUNT];
} span;

/* A span of no task, on the root's main thread, in which nothing was measured. */
span span_unmeasured(job_phase phase);

#endif
