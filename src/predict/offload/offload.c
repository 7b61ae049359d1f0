/* Each server is first sent no rows, which checks its model and times its link, and then one slice,
 * which times its cores. From then on every answer corrects its speed. */
#include "src/predict/offload/offload.h"

#include "src/base/json.h"
#include "src/predict/modes.h"
#include "src/predict/offload/home.h"
#include "src/protocol/token.h"

enum { SERVER_LANES = 4, HOME_LANE = 0 };

/* Well within a server's usual limits. */
enum { REQUEST_BYTES = 2 << 20, REQUEST_SLICES = 64 };

/* What a response may have beside its predictions. */
enum { RESPONSE_SLACK_BYTES = 1 << 16 };

/* The device waits for the probes for this share of the time that it would need alone. */
static const double PATIENT_SHARE = 0.05;

/* A job that needed no server still waits this long to hear that each has its model. */
static const double GREETING_SECONDS = 2;

static const double POLL_SECONDS = 0.005, NEWEST_WEIGHT = 0.5;

typedef struct {
    remote_server place;
    enum { GREETED, PROBED, MEASURED, LOST } state;
    offload_lane *lanes;
    remote_call calls[SERVER_LANES];
    double latency, slice_seconds;
    size_t most_slices;
    uint64_t rows;
} server;

typedef struct {
    prediction *job;
    const covey_options *options;
    model_version version;
    client client;
    server *servers, *servers_end;
    home_lane home;
    bool may_stay_home;
    uint64_t home_rows;
    offload_plan plan;
    double started, home_opens;
} offload;

static covey_status send_run(offload *self, server *to, size_t lane, covey_error *error)
{
    const covey_model *model = self->job->model;
    slice_run run = to->lanes[lane].run;
    size_t label = 0;
    for (size_t k = 0; k < model->target.class_count; k++)
        label = size_max(label, strlen(model->target.labels[k]));
    size_t limit = RESPONSE_SLACK_BYTES +
                   run.count * SLICE_ROWS * (label + sizeof(double) * (inference_width(model) + 1));
    arena memory = {0};
    infer_message request;
    covey_status status = slices_to_request(self->job, run, &memory, &request, error);
    if (status == COVEY_OK)
        status = client_call(&self->client, &to->place, &request, limit, &to->calls[lane], error);
    arena_release(&memory);
    return status;
}

static covey_status greet_servers(offload *self, covey_error *error)
{
    arena *memory = &self->job->memory;
    text_list urls = self->options->servers;
    const char *name = path_stem(self->job->model_path, memory);
    self->plan.lane_count = 1 + urls.count * SERVER_LANES;
    self->plan.lanes = ARENA_ARRAY(memory, offload_lane, self->plan.lane_count);
    self->servers = self->servers_end = ARENA_ARRAY(memory, server, urls.count);
    if (memory->failed)
        return NO_MEMORY(error);
    if (self->options->token_file)
        TRY(token_read(self->options->token_file, memory, &self->client.token, error));
    TRY(client_start(&self->client, error));
    for (size_t i = 0; i < urls.count; i++) {
        server *each = self->servers_end++;
        each->lanes = self->plan.lanes + 1 + i * SERVER_LANES;
        TRY(client_locate(&self->client, urls.items[i], name, memory, &each->place, error));
    }
    for (server *each = self->servers; each < self->servers_end; each++)
        TRY(send_run(self, each, 0, error));
    return COVEY_OK;
}

static void update_lanes(server *changed)
{
    for (size_t i = 0; i < SERVER_LANES; i++) {
        offload_lane *lane = &changed->lanes[i];
        lane->is_open = changed->state == MEASURED || (changed->state == PROBED && i == 0);
        lane->is_guessed = changed->state != MEASURED;
        lane->latency = changed->latency;
        lane->slice_seconds = changed->slice_seconds;
        lane->most_slices = changed->most_slices;
    }
}

/* Its lanes share one link, and are taken to have half a core each until they have shown more. */
static void learn_speed(server *from, const remote_call *call, size_t slices, double computing)
{
    double seconds = fmax(client_seconds(call), 1e-5);
    computing = fmin(fmax(computing, 0), seconds);
    if (from->state == GREETED) {
        from->latency = seconds;
    } else if (from->state == PROBED) {
        from->latency = fmin(from->latency, (seconds - computing) * 0.9);
        from->slice_seconds = SERVER_LANES * (seconds - from->latency - computing / 2);
        from->most_slices = size_clamp(
            REQUEST_BYTES / size_max(call->request.size, call->response.size), 1, REQUEST_SLICES);
    } else {
        double latest = fmax(seconds - from->latency, seconds / 10) / (double)slices;
        from->slice_seconds += NEWEST_WEIGHT * (latest - from->slice_seconds);
    }
    from->state += from->state < MEASURED;
    update_lanes(from);
}

static covey_status deliver_run(offload *self, offload_lane *lane, const double *predictions,
                                uint64_t *rows, covey_error *error)
{
    prediction *job = self->job;
    for (size_t i = lane->run.first; i < lane->run.first + lane->run.count; i++) {
        size_t count = prediction_block(job, i).rows;
        if (offload_plan_finish_slice(&self->plan, i)) {
            buffer encoded = {0};
            prediction_encode(&job->encoder, predictions, count, &encoded);
            covey_status status = prediction_deliver(job, i, &encoded, error);
            buffer_release(&encoded);
            TRY(status);
            *rows += count;
        }
        predictions += count * inference_width(job->model);
    }
    offload_plan_end_run(&self->plan, lane);
    return COVEY_OK;
}

/* A server that refuses the greeting is a mistake to put right. Any other failure costs only time.
 */
static covey_status give_up_on(offload *self, server *lost, const covey_error *cause,
                               covey_error *error)
{
    if (cause->status == COVEY_NO_MEMORY)
        return NO_MEMORY(error);
    if (lost->state == GREETED && cause->status == COVEY_BAD_INPUT)
        return BAD_INPUT(error, "%s can't predict with %s: %s", lost->place.url,
                         self->job->model_path, cause->message);
    listener_warn(self->job->job->audience, "going on without %s: %s", lost->place.url,
                  cause->message);
    lost->state = LOST;
    update_lanes(lost);
    for (size_t i = 0; i < SERVER_LANES; i++) {
        client_end_call(&self->client, &lost->calls[i]);
        if (lost->lanes[i].run.count > 0)
            offload_plan_end_run(&self->plan, &lost->lanes[i]);
    }
    return COVEY_OK;
}

static covey_status take_answer(offload *self, server *from, size_t index, arena *memory,
                                covey_error *error)
{
    offload_lane *lane = &from->lanes[index];
    remote_call *call = &from->calls[index];
    infer_message response;
    double *predictions = NULL;
    covey_error cause;
    if (client_outcome(&self->client, call, memory, &response, &cause) != COVEY_OK ||
        slices_from_response(self->job->model, &response, slices_rows(self->job, lane->run), memory,
                             &predictions, &cause) != COVEY_OK)
        return give_up_on(self, from, &cause, error);
    learn_speed(from, call, lane->run.count, response.compute_seconds);
    client_end_call(&self->client, call);
    return lane->run.count > 0 ? deliver_run(self, lane, predictions, &from->rows, error)
                               : COVEY_OK;
}

static covey_status take_answers(offload *self, covey_error *error)
{
    for (server *each = self->servers; each < self->servers_end; each++)
        for (size_t i = 0; i < SERVER_LANES; i++) {
            arena memory = {0};
            covey_status status =
                each->calls[i].has_ended ? take_answer(self, each, i, &memory, error) : COVEY_OK;
            arena_release(&memory);
            TRY(status);
        }
    if (!self->home.has_ended)
        return COVEY_OK;
    offload_lane *lane = &self->plan.lanes[HOME_LANE];
    TRY(home_finish(&self->home, error));
    double latest = self->home.seconds / (double)lane->run.count;
    lane->slice_seconds += (lane->latency > 0 ? 1 : NEWEST_WEIGHT) * (latest - lane->slice_seconds);
    lane->latency = 0;
    return deliver_run(self, lane, BUFFER_ITEMS(&self->home.predictions, double), &self->home_rows,
                       error);
}

static size_t servers_before(const offload *self, unsigned state)
{
    size_t count = 0;
    for (const server *each = self->servers; each < self->servers_end; each++)
        count += each->state < state;
    return count;
}

static covey_status assign_runs(offload *self, covey_error *error)
{
    double now = clock_now();
    offload_lane *home = &self->plan.lanes[HOME_LANE];
    if (!self->may_stay_home && servers_before(self, LOST) == 0)
        return FAIL(error, COVEY_FAILED, "no server is left to predict the rows, and %s",
                    self->options->no_local ? "--no-local forbids doing it here"
                                            : "the model doesn't fit this machine's memory");
    home->is_open =
        self->may_stay_home && (now > self->home_opens || servers_before(self, MEASURED) == 0);
    if (offload_plan_assign(&self->plan, home, now))
        TRY(home_start(&self->home, home->run, error));
    for (size_t i = 0; i < SERVER_LANES; i++)
        for (server *each = self->servers; each < self->servers_end; each++)
            if (offload_plan_assign(&self->plan, &each->lanes[i], now))
                TRY(send_run(self, each, i, error));
    return COVEY_OK;
}

static void keep_greeting(void *user)
{
    client_advance(user, 0);
}

static covey_status begin_plan(offload *self, covey_error *error)
{
    prediction *job = self->job;
    offload_lane *home = &self->plan.lanes[HOME_LANE];
    self->plan.slice_count = job->blocks.count;
    self->plan.slices = ARENA_ARRAY(&job->memory, offload_slice, job->blocks.count);
    if (!self->plan.slices)
        return NO_MEMORY(error);
    self->may_stay_home = !self->options->no_local && mode_fits(job, &data_mode);
    if (self->may_stay_home && job->blocks.count > 0)
        TRY(home_forecast(&self->home, home, error));
    self->home_opens = clock_now() + PATIENT_SHARE * (home->latency + (double)job->blocks.count *
                                                                          home->slice_seconds);
    return prediction_writer_begin(&job->writer, job->parked.rows, error);
}

static bool is_over(const offload *self)
{
    return offload_plan_is_done(&self->plan) &&
           (servers_before(self, PROBED) == 0 || clock_now() > self->started + GREETING_SECONDS);
}

static covey_status report(const offload *self, covey_error *error)
{
    json_t *shares = json_pack("[{ss sI}]", "where", "local", "rows", (json_int_t)self->home_rows);
    for (const server *each = self->servers; each < self->servers_end; each++) {
        if (each->state == GREETED)
            listener_warn(self->job->job->audience, "%s did not answer in time, so it got no rows",
                          each->place.url);
        json_push(&shares, json_pack("{ss sI sb}", "where", each->place.url, "rows",
                                     (json_int_t)each->rows, "lost", each->state == LOST));
    }
    return lead_report(
        self->job->job,
        json_pack("{so sI}", "shares", shares, "backups", (json_int_t)self->plan.backups), error);
}

static covey_status run(offload *self, covey_error *error)
{
    coordinator *root = &self->job->job->root;
    TRY(greet_servers(self, error));
    coordinator_start_span(root, PHASE_READ);
    TRY(slices_park(self->job, keep_greeting, &self->client, error));
    coordinator_end_span(root);
    coordinator_start_span(root, PHASE_PREDICT);
    TRY(begin_plan(self, error));
    for (;;) {
        TRY(coordinator_check_stop(root, error));
        TRY(take_answers(self, error));
        if (is_over(self))
            break;
        if (!offload_plan_is_done(&self->plan))
            TRY(assign_runs(self, error));
        client_advance(&self->client, POLL_SECONDS);
    }
    coordinator_end_span(root);
    return report(self, error);
}

covey_status offload_predictions(prediction *job, covey_error *error)
{
    offload self = {.job = job,
                    .options = job->job->options,
                    .version = model_version_of(job->model),
                    .client = {.trusted = job->job->options->tls_ca, .version = self.version.text},
                    .home = {.job = job, .waiting = &self.client},
                    .started = clock_now()};
    covey_status status = run(&self, error);
    home_release(&self.home);
    for (server *each = self.servers; each < self.servers_end; each++)
        for (size_t i = 0; i < SERVER_LANES; i++)
            client_end_call(&self.client, &each->calls[i]);
    client_stop(&self.client);
    return status;
}
