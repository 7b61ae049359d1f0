/* What rank 0's monitor does for the whole job, from the ranks' logs: it publishes metrics if they
 * are asked for, and makes the trace at the end. */
#ifndef COVEY_PROFILE_JOB_RECORD_H
#define COVEY_PROFILE_JOB_RECORD_H

#include "src/telemetry/live/publisher.h"

#include <pthread.h>
#include <semaphore.h>

/* It starts zeroed, and must not move. */
typedef struct {
    output_file trace_file, metrics_file;
    const char *folder; /* of the logs */
    size_t ranks;
    job_metrics metrics;
    publisher *files; /* NULL unless metrics are published, by the thread below */
    bool has_thread;
    pthread_t thread;
    sem_t stop;
} job_record;

/* Claims the outputs, of which `metrics` may be NULL. `about` and `folder` are borrowed until the
 * end. */
covey_status job_record_begin(job_record *self, const trace *about, size_t ranks,
                              const char *target, const char *folder, const char *metrics,
                              covey_error *error);

/* After MPI_Finalize: waits a while for the other logs, and replaces them by the trace. */
covey_status job_record_finish(job_record *self, covey_error *error);

/* Publishes the job as failed, unless it was finished. */
void job_record_release(job_record *self);

#endif
