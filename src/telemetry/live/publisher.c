#include "src/telemetry/live/publisher.h"

#include "src/base/clock.h"
#include "src/telemetry/export/prometheus.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double REFRESH_SECONDS = 1;

struct publisher {
    output_file *claimed;
    pthread_t thread;
    pthread_mutex_t lock; /* for all below */
    pthread_cond_t ending;
    bool is_ending;
    job_metrics latest;
    covey_error outcome; /* of the last refresh */
};

static covey_status write_as_of_now(job_metrics metrics, const file *target, covey_error *error)
{
    metrics.seconds = clock_read(CLOCK_REALTIME) - metrics.started;
    return prometheus_write(&metrics, 1, target, error);
}

/* The claim stays on the partial file until the end. Nothing is flushed to the disk, as the next
 * refresh is worth more than this one. */
static covey_status refresh(const output_file *claimed, const job_metrics *metrics,
                            covey_error *error)
{
    const char *path = claimed->target;
    file next = {0};
    TRY(file_check_named(&claimed->partial, error));
    TRY(file_create_scratch(&next, path, PUBLISHER_ENDING, error));
    permissions granted = permissions_of(claimed->partial.path);
    permissions_grant(&granted, NULL, next.descriptor);
    covey_status status = write_as_of_now(*metrics, &next, error);
    if (status == COVEY_OK && rename(next.path, path) != 0)
        status = FAIL(error, COVEY_FAILED, "cannot write %s: %s", path, strerror(errno));
    file_release(&next);
    return status;
}

static void *keep_refreshing(void *user)
{
    publisher *files = user;
    pthread_mutex_lock(&files->lock);
    while (!files->is_ending) {
        job_metrics metrics = files->latest;
        covey_error outcome = {0};
        pthread_mutex_unlock(&files->lock);
        refresh(files->claimed, &metrics, &outcome);
        struct timespec due = clock_timespec(clock_now() + REFRESH_SECONDS);
        pthread_mutex_lock(&files->lock);
        files->outcome = outcome;
        while (!files->is_ending && pthread_cond_timedwait(&files->ending, &files->lock, &due) == 0)
            continue;
    }
    pthread_mutex_unlock(&files->lock);
    return NULL;
}

static void publisher_free(publisher *files)
{
    pthread_cond_destroy(&files->ending);
    free(files);
}

covey_status publisher_start(publisher **started, output_file *claimed, const job_metrics *metrics,
                             covey_error *error)
{
    publisher *files = malloc(sizeof *files);
    if (!files)
        return NO_MEMORY(error);
    *files = (publisher){.claimed = claimed, .lock = PTHREAD_MUTEX_INITIALIZER, .latest = *metrics};
    clock_condition_init(&files->ending);
    int cause = pthread_create(&files->thread, NULL, keep_refreshing, files);
    if (cause != 0) {
        publisher_free(files);
        return FAIL(error, COVEY_FAILED, "cannot start a thread for --prometheus: %s",
                    strerror(cause));
    }
    *started = files;
    return COVEY_OK;
}

covey_status publisher_update(publisher *files, const job_metrics *metrics, covey_error *error)
{
    pthread_mutex_lock(&files->lock);
    files->latest = *metrics;
    covey_status status = files->outcome.status;
    if (status != COVEY_OK && error)
        *error = files->outcome;
    pthread_mutex_unlock(&files->lock);
    return status;
}

covey_status publisher_finish(publisher *files, const job_metrics *metrics, covey_error *error)
{
    output_file *claimed = files->claimed;
    pthread_mutex_lock(&files->lock);
    files->is_ending = true;
    pthread_cond_signal(&files->ending);
    pthread_mutex_unlock(&files->lock);
    pthread_join(files->thread, NULL);
    publisher_free(files);
    TRY(write_as_of_now(*metrics, &claimed->partial, error));
    return output_commit(claimed, error);
}
