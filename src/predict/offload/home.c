#include "src/predict/offload/home.h"

#include "predictor/inference/mode_forecast.h"

/* A shorter job is not worth measuring for. */
static const double SHORTEST_MEASURED_JOB = 0.5, PROBE_SECONDS = 0.016;

enum { SLICES_PER_THREAD = 64, GROUPED_SLICES = 8 };

covey_status home_forecast(const home_lane *self, offload_lane *lane, covey_error *error)
{
    const prediction *job = self->job;
    size_t threads = prediction_threads(job);
    node_speed speed = node_speed_nominal(threads);
    inference_workload work = workload_of(job->model, job->parked.rows, SLICE_ROWS, false);
    inference_cluster alone = {.ranks = &speed, .rank_count = 1, .link = LINK_NOMINAL};
    mode_forecast modes[MODE_COUNT];
    const mode_forecast *whole = &modes[MODE_DATA];
    forecast_estimate_modes(&work, &alone, modes);
    if (whole->seconds > SHORTEST_MEASURED_JOB) {
        TRY(node_speed_measure(threads, PROBE_SECONDS, &speed, error));
        forecast_estimate_modes(&work, &alone, modes);
        TRY(forecast_correct_modes(shipped_jobs(), &work, &alone, modes, error));
    }
    double correction = whole->seconds / mode_parts_seconds(&whole->estimate);
    *lane = (offload_lane){.latency = correction * whole->estimate.load,
                           .slice_seconds =
                               correction * whole->estimate.compute / (double)job->blocks.count,
                           .most_slices = threads * SLICES_PER_THREAD};
    return COVEY_OK;
}

/* Slices are predicted together, since a large model then passes through the cache less often. */
static size_t group_size(const home_lane *self)
{
    return size_clamp(self->run.count / prediction_threads(self->job), 1, GROUPED_SLICES);
}

static covey_status predict_slices(home_lane *self, size_t first, size_t end, arena *memory,
                                   covey_error *error)
{
    const prediction *job = self->job;
    chunk rows;
    TRY(control_check(&self->control, error));
    TRY(slices_read(job, (slice_run){self->run.first + first, end - first}, memory, &rows, error));
    return inference_predict(job->model, &rows, &self->control,
                             BUFFER_ITEMS(&self->predictions, double) +
                                 first * SLICE_ROWS * inference_width(job->model),
                             error);
}

static void predict_group(void *context, size_t index, size_t thread)
{
    (void)thread;
    home_lane *self = context;
    covey_error *outcome = BUFFER_ITEMS(&self->outcomes, covey_error) + index;
    size_t first = index * group_size(self);
    arena memory = {0};
    outcome->status = predict_slices(
        self, first, size_min(first + group_size(self), self->run.count), &memory, outcome);
    arena_release(&memory);
}

static covey_status predict_run(home_lane *self, covey_error *error)
{
    prediction *job = self->job;
    if (self->seconds == 0) {
        TRY(model_read_members(job->model, job->model_path, NULL, error));
        self->threads = thread_pool_start(prediction_threads(job));
    }
    double start = clock_now();
    self->predictions.size = self->outcomes.size = 0;
    size_t groups = divide_up(self->run.count, group_size(self));
    const covey_error *outcomes = buffer_extend(&self->outcomes, groups, sizeof *outcomes);
    if (!outcomes ||
        !buffer_extend(&self->predictions,
                       self->run.count * SLICE_ROWS * inference_width(job->model), sizeof(double)))
        return NO_MEMORY(error);
    thread_pool_run(self->threads, groups, predict_group, self);
    self->seconds = fmax(clock_now() - start, 1e-6);
    return first_failure(outcomes, groups, error);
}

static void *lead_run(void *user)
{
    home_lane *self = user;
    self->outcome.status = predict_run(self, &self->outcome);
    self->has_ended = true;
    client_wake(self->waiting);
    return NULL;
}

covey_status home_start(home_lane *self, slice_run run, covey_error *error)
{
    self->run = run;
    self->is_running = pthread_create(&self->leader, NULL, lead_run, self) == 0;
    return self->is_running ? COVEY_OK : FAIL(error, COVEY_FAILED, "cannot start a thread");
}

covey_status home_finish(home_lane *self, covey_error *error)
{
    if (self->is_running)
        pthread_join(self->leader, NULL);
    self->is_running = false;
    self->has_ended = false;
    return self->outcome.status == COVEY_OK
               ? COVEY_OK
               : FAIL(error, self->outcome.status, "%s", self->outcome.message);
}

void home_release(home_lane *self)
{
    self->control.cancelled = true;
    home_finish(self, NULL);
    thread_pool_stop(self->threads);
    buffer_release(&self->predictions);
    buffer_release(&self->outcomes);
}
