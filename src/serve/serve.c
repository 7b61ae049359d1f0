/* The serving job. The calling thread runs the event loop and moves bytes, and workers predict. */
#include "src/base/blas_room.h"
#include "src/base/clock.h"
#include "src/base/cpu.h"
#include "src/base/json.h"
#include "src/serve/entrance.h"
#include "src/serve/workers.h"

#include <covey/serve.h>
#include <event2/event.h>
#include <signal.h>
#include <sys/resource.h>

enum {
    USUAL_BODY_BYTES = 16 << 20,
    USUAL_ROWS = 100000,
    USUAL_CONNECTIONS = 4096,
    USUAL_IDLE_SECONDS = 60
};

/* All requests and answers together may take so many of the largest bodies. */
enum { HELD_BODIES = 16 };

/* For surplus connections, reloading and the libraries. */
enum { SPARE_DESCRIPTORS = 96 };

enum { TICK_MICROSECONDS = 50000 };

/* After a stop, for requests that are on their way; and for all, within the 30 s that schedulers
 * usually grant. */
static const double GRACE_SECONDS = 0.5, DRAIN_SECONDS = 25;

typedef struct {
    const covey_options *options;
    arena memory;
    repository models;
    service service;
    worker_pool *workers;
    struct event_base *loop;
    struct event *answers, *ticker;
    connection_list connections;
    entrance entrance;
    double stopped_at;
    bool is_past_grace;
} server;

/* It runs after the other events of its round, so requests that arrived together stay together. */
static void hand_to_workers(evutil_socket_t unused, short what, void *user)
{
    (void)unused, (void)what;
    server *self = user;
    workers_submit(self->workers, &self->service.arrived);
}

static void deliver_all(server *self, exchange_queue *answered)
{
    for (exchange *each; (each = STAILQ_FIRST(answered));) {
        STAILQ_REMOVE_HEAD(answered, in_queue);
        connection_deliver(&self->connections, each);
    }
}

static void take_answers(evutil_socket_t unused, short what, void *user)
{
    (void)unused, (void)what;
    server *self = user;
    exchange_queue answered = STAILQ_HEAD_INITIALIZER(answered);
    workers_collect(self->workers, &answered);
    deliver_all(self, &answered);
}

static void drain(server *self, const listener *audience)
{
    if (!self->service.is_draining) {
        self->service.is_draining = true;
        self->stopped_at = clock_now();
        entrance_close(&self->entrance);
        connections_end(&self->connections, ENDING_ANNOUNCED);
        listener_note(audience, "stopping, once the requests that have begun are answered");
    }
    double seconds = clock_now() - self->stopped_at;
    if (seconds > GRACE_SECONDS && !self->is_past_grace) {
        self->is_past_grace = true;
        connections_end(&self->connections, ENDING_DUE);
    }
    if (seconds > DRAIN_SECONDS)
        listener_warn(audience, "connections that were cut off after %.0f s: %zu", DRAIN_SECONDS,
                      self->service.metrics.connections);
    if (seconds > DRAIN_SECONDS || LIST_EMPTY(&self->connections.all))
        event_base_loopbreak(self->loop);
}

static void tick(evutil_socket_t unused, short what, void *user)
{
    (void)unused, (void)what;
    server *self = user;
    const read_options *asked = &self->options->reading;
    repository_tell(&self->models, &asked->audience);
    connections_expire(&self->connections);
    entrance_resume(&self->entrance);
    if (stop_check(&asked->stop, NULL) != COVEY_OK)
        drain(self, &asked->audience);
}

static service_limits limits_for(const covey_options *options)
{
    size_t body =
        options->max_body > 0 ? (size_t)fmin(options->max_body, INT32_MAX) : USUAL_BODY_BYTES;
    service_limits limits = {
        body, HELD_BODIES * size_max(body, USUAL_BODY_BYTES),
        options->max_connections ? options->max_connections : USUAL_CONNECTIONS,
        options->idle_timeout > 0 ? options->idle_timeout : USUAL_IDLE_SECONDS};
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 &&
        files.rlim_cur < limits.connections + SPARE_DESCRIPTORS) {
        limits.connections = size_max(files.rlim_cur, SPARE_DESCRIPTORS + 1) - SPARE_DESCRIPTORS;
        listener_note(&options->reading.audience,
                      "the limit on open files (ulimit -n) allows only %zu connections",
                      limits.connections);
    }
    return limits;
}

static covey_status start_loop(server *self, covey_error *error)
{
    self->loop = event_base_new();
    if (!self->loop)
        return NO_MEMORY(error);
    self->connections.arrival = event_new(self->loop, -1, 0, hand_to_workers, self);
    self->answers = event_new(self->loop, workers_descriptor(self->workers), EV_READ | EV_PERSIST,
                              take_answers, self);
    self->ticker = event_new(self->loop, -1, EV_PERSIST, tick, self);
    if (!self->connections.arrival || !self->answers || !self->ticker ||
        event_add(self->answers, NULL) != 0 ||
        event_add(self->ticker, &(struct timeval){.tv_usec = TICK_MICROSECONDS}) != 0)
        return NO_MEMORY(error);
    return entrance_open(&self->entrance, self->loop, &self->connections, error);
}

static covey_status serve(server *self, const char *const *paths, size_t count, char **summary,
                          covey_error *error)
{
    const covey_options *options = self->options;
    size_t threads = options->threads ? options->threads : blas_default_threads();
    TRY(entrance_prepare(&self->entrance, options, &self->service, &self->memory, error));
    TRY(blas_make_room(threads, error));
    TRY(repository_open(&self->models, paths, count, threads, error));
    self->service.limits = limits_for(options);
    self->service.metrics.models = ARENA_ARRAY(&self->memory, model_counts, count + 1);
    if (self->memory.failed)
        return NO_MEMORY(error);
    TRY(workers_start(&self->models, options->max_rows ? options->max_rows : USUAL_ROWS,
                      &self->workers, error));
    TRY(start_loop(self, error));
    for (size_t i = 0; i < count; i++)
        listener_note(&options->reading.audience, "serving \"%s\" at %s, over HTTP and gRPC",
                      self->models.slots[i].name, self->entrance.url);
    if (event_base_dispatch(self->loop) != 0)
        return FAIL(error, COVEY_FAILED, "the server's event loop failed");
    return summary ? json_hand_over(metrics_summarise(&self->service.metrics, &self->models),
                                    summary, error)
                   : COVEY_OK;
}

static void release(server *self)
{
    entrance_close(&self->entrance);
    connections_drop(&self->connections);
    struct event *events[] = {self->connections.arrival, self->answers, self->ticker};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (events[i])
            event_free(events[i]);
    workers_stop(self->workers, &self->service.arrived);
    deliver_all(self, &self->service.arrived);
    if (self->loop)
        event_base_free(self->loop);
    repository_close(&self->models);
    arena_release(&self->memory);
}

covey_status covey_serve(const char *const *model_paths, size_t model_count,
                         const covey_options *options, char **summary, covey_error *error)
{
    if (!model_paths || model_count == 0 || !options)
        return BAD_INPUT(error, "covey_serve needs a model file, and options to be stopped by");
    server self = {.options = options,
                   .models = REPOSITORY_EMPTY,
                   .service.models = &self.models,
                   .connections.service = &self.service};
    STAILQ_INIT(&self.service.arrived);

    /* Writing to a client that has gone must not end the caller's process. */
    sigset_t broken_pipe, callers_mask;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &callers_mask);
    blas_enter_serial();
    covey_status status = serve(&self, model_paths, model_count, summary, error);
    release(&self);
    blas_leave_serial();
    sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &callers_mask, NULL);
    return status;
}
