#include "src/telemetry/live/watch.h"

#include "src/base/clock.h"
#include "src/telemetry/live/alarms.h"
#include "src/telemetry/live/publisher.h"
#include "src/telemetry/live/recent.h"

#include <math.h>
#include <stdlib.h>

static const double WINDOW_SECONDS = 30, REVIEW_SECONDS = 1;

/* A large job is reviewed less often, so that reviews take this share of a core at most. */
static const double REVIEW_SHARE = 0.002;

struct watch {
    const trace *about;
    listener audience;
    recent_spans recent;
    alarms state;
    double next_review;
    job_metrics metrics;
    publisher *files; /* NULL unless metrics are published */
    bool warned_of_files;
};

covey_status watch_create(watch **created, const trace *about, listener audience,
                          covey_error *error)
{
    watch *eye = malloc(sizeof *eye);
    if (!eye)
        return NO_MEMORY(error);
    *eye = (watch){.about = about,
                   .audience = audience,
                   .next_review = REVIEW_SECONDS,
                   .metrics = metrics_begin(about, JOB_RUNNING)};
    recent_begin(&eye->recent, about);
    covey_status status = alarms_begin(&eye->state, about, audience, error);
    if (status == COVEY_OK)
        *created = eye;
    else
        watch_finish(eye, status);
    return status;
}

covey_status watch_publish(watch *eye, output_file *claimed, covey_error *error)
{
    return publisher_start(&eye->files, claimed, &eye->metrics, error);
}

static void warn_of_files(watch *eye, const covey_error *error)
{
    if (!eye->warned_of_files)
        listener_warn(&eye->audience, "the metrics are out of date: %s", error->message);
    eye->warned_of_files = true;
}

static void update_metrics(watch *eye, bool health_may_differ)
{
    covey_error error;
    if (!eye->files)
        return;
    if (health_may_differ)
        metrics_set_health(&eye->metrics, eye->about->ranks, eye->state.health);
    if (publisher_update(eye->files, &eye->metrics, &error) != COVEY_OK)
        warn_of_files(eye, &error);
}

static void review(watch *eye, double now)
{
    double began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    analysis found;
    recent_forget_before(&eye->recent, now - WINDOW_SECONDS);
    if (analyse(&eye->recent.view, 1, &found, NULL) == COVEY_OK)
        alarms_review(&eye->state, &found, now);
    analysis_release(&found);
    double cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    eye->next_review = now + fmax(REVIEW_SECONDS, cost / REVIEW_SHARE);
}

void watch_add(watch *eye, const span *timed)
{
    metrics_add_span(&eye->metrics, timed);
    bool changed = alarms_hear(&eye->state, timed);
    /* A lone rank has no other to be slower than. */
    if (eye->about->rank_count > 1)
        recent_add(&eye->recent, timed);
    bool is_due = eye->recent.view.seconds >= eye->next_review;
    if (is_due)
        review(eye, eye->recent.view.seconds);
    update_metrics(eye, changed || is_due);
}

static void observe_span(void *eye, const span *timed)
{
    watch_add(eye, timed);
}

span_observer watch_observer(watch *eye)
{
    return (span_observer){.span = observe_span, .user = eye};
}

void watch_hush(watch *eye)
{
    if (!eye)
        return;
    eye->state.audience = (listener){0};
    eye->next_review = INFINITY;
}

static void publish_outcome(watch *eye, covey_status outcome)
{
    covey_error error;
    for (size_t rank = 0; rank < eye->about->rank_count; rank++)
        eye->state.health[rank].silent = eye->about->ranks[rank].lost;
    metrics_set_health(&eye->metrics, eye->about->ranks, eye->state.health);
    eye->metrics.state = outcome == COVEY_OK        ? JOB_FINISHED
                         : outcome == COVEY_STOPPED ? JOB_STOPPED
                                                    : JOB_FAILED;
    if (publisher_finish(eye->files, &eye->metrics, &error) != COVEY_OK)
        warn_of_files(eye, &error);
}

void watch_finish(watch *eye, covey_status outcome)
{
    if (!eye)
        return;
    if (eye->files)
        publish_outcome(eye, outcome);
    alarms_release(&eye->state);
    recent_release(&eye->recent);
    free(eye);
}
