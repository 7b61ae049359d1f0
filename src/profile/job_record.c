#include "src/profile/job_record.h"

#include "src/base/clock.h"
#include "src/telemetry/tracefile/rank_logs.h"

/* Seconds. A rank is slow now if it was within RECENT of the job's end. */
static const double PATIENCE = 20, GLANCE = 0.01, REVIEW_SECONDS = 2, RECENT = 5;

/* A review reads all logs, so it is rare in a large job. */
static const double REVIEW_SHARE = 0.005;

static void keep_current(analysis *found, const trace *run)
{
    size_t kept = 0;
    for (size_t i = 0; i < found->finding_count; i++)
        if (found->findings[i].until >= run->seconds - fmax(RECENT, run->seconds / 16))
            found->findings[kept++] = found->findings[i];
    found->finding_count = kept;
}

/* A failure leaves the last figures. */
static void review(job_record *self, const trace *run)
{
    analysis found;
    job_metrics fresh, *known = &self->metrics;
    covey_status status = analyse(run, 1, &found, NULL);
    keep_current(&found, run);
    if (status == COVEY_OK &&
        metrics_of_run(&(studied_run){run, &found, 1}, &fresh, NULL) == COVEY_OK) {
        fresh.job = known->job;
        fresh.run_id = known->run_id;
        fresh.slurm_job = known->slurm_job;
        fresh.output = known->output;
        fresh.state = known->state;
        fresh.found = NULL;
        *known = fresh;
    }
    analysis_release(&found);
}

static void *keep_reviewing(void *argument)
{
    job_record *self = argument;
    for (double pause = REVIEW_SECONDS;;) {
        struct timespec due = clock_timespec(clock_read(CLOCK_REALTIME) + pause);
        if (sem_timedwait(&self->stop, &due) == 0)
            return NULL;
        double began = clock_read(CLOCK_THREAD_CPUTIME_ID);
        trace *run = NULL;
        if (rank_logs_open(self->folder, &run, NULL) == COVEY_OK)
            review(self, run);
        trace_close(run);
        publisher_update(self->files, &self->metrics, NULL);
        pause = fmax(REVIEW_SECONDS, (clock_read(CLOCK_THREAD_CPUTIME_ID) - began) / REVIEW_SHARE);
    }
}

covey_status job_record_begin(job_record *self, const trace *about, size_t ranks,
                              const char *target, const char *folder, const char *metrics,
                              covey_error *error)
{
    self->ranks = ranks;
    self->folder = folder;
    TRY(output_claim(&self->trace_file, target, error));
    if (!metrics)
        return COVEY_OK;
    self->metrics = metrics_begin(about, JOB_RUNNING);
    self->metrics.ranks = ranks;
    self->metrics_file.is_public = true;
    TRY(output_claim(&self->metrics_file, metrics, error));
    TRY(publisher_start(&self->files, &self->metrics_file, &self->metrics, error));
    sem_init(&self->stop, 0, 0);
    self->has_thread = pthread_create(&self->thread, NULL, keep_reviewing, self) == 0;
    return self->has_thread ? COVEY_OK : FAIL(error, COVEY_FAILED, "cannot start a thread");
}

static void stop_reviews(job_record *self)
{
    if (!self->has_thread)
        return;
    sem_post(&self->stop);
    pthread_join(self->thread, NULL);
    self->has_thread = false;
}

static covey_status await_logs(const job_record *self, covey_error *error)
{
    double due = clock_now() + PATIENCE;
    for (size_t rank = 0; rank < self->ranks;) {
        if (rank_log_is_finished(self->folder, rank)) {
            rank++;
            due = clock_now() + PATIENCE;
        } else if (clock_now() < due) {
            clock_sleep(GLANCE);
        } else {
            return rank_log_is_missing(self->folder, rank, error);
        }
    }
    return COVEY_OK;
}

covey_status job_record_finish(job_record *self, covey_error *error)
{
    stop_reviews(self);
    self->metrics.state = JOB_FINISHED;
    trace *run;
    TRY(await_logs(self, error));
    TRY(rank_logs_open(self->folder, &run, error));
    covey_status status = trace_write(run, &self->trace_file.partial, error);
    if (self->files)
        review(self, run);
    trace_close(run);
    TRY(status);
    TRY(output_commit(&self->trace_file, error));
    rank_logs_remove(self->folder);
    return COVEY_OK;
}

void job_record_release(job_record *self)
{
    stop_reviews(self);
    if (self->metrics.state == JOB_RUNNING)
        self->metrics.state = JOB_FAILED;
    if (self->files)
        publisher_finish(self->files, &self->metrics, NULL);
    output_release(&self->metrics_file);
    output_release(&self->trace_file);
}
