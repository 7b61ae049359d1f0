/* Spans of scripted tasks on real ranks whose clocks are far apart. All ranks are on one machine,
 * so its clock tells the truth. */
#include "src/base/io_clock.h"
#include "src/runtime/coordinator.h"
#include "tests/support/ranks.h"

#include <math.h>

enum { STEPS = 12, WORK_OF_STEP = 7, FAMILY = 5, FINITE = 0, ENDLESS = 1 };
static const double STEP_SECONDS = 0.05, SKEW = 1000, PREDICTED = 0.5, ROUNDING = 1e-3;

typedef struct {
    double start, end; /* by clock_now() */
} true_times;

typedef struct {
    coordinator root;
    buffer spans;
    double setup_seconds, assigned_at;
    int results;
    bool done;
} trial;

static covey_status take_setup(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)state;
    (void)setup;
    (void)reply;
    (void)error;
    return COVEY_OK;
}

/* Half of each step passes as I/O. */
static covey_status sleep_in_steps(void *state, const task_call *call, covey_error *error)
{
    (void)state;
    true_times truth = {.start = clock_now()};
    for (int step = 0; step < STEPS || call->task == ENDLESS; step++) {
        io_clock_start();
        clock_sleep(STEP_SECONDS / 2);
        io_clock_stop();
        clock_sleep(STEP_SECONDS / 2);
        TRY(control_step(call->control, error));
        control_count_work(call->control, WORK_OF_STEP);
    }
    truth.end = clock_now();
    buffer_put(call->result, &truth, 1, sizeof truth);
    return COVEY_OK;
}

static const stage_kind trial_stage = {"trial", take_setup, sleep_in_steps, NULL};

static void keep_span(void *user, const span *timed)
{
    trial *self = user;
    if (timed->phase != PHASE_SILENT) /* which a busy machine may cause */
        buffer_put(&self->spans, timed, 1, sizeof *timed);
}

static void set_up(trial *self)
{
    double start = clock_now();
    CHECK(coordinator_set_up(&self->root, &trial_stage, NULL, NULL) == COVEY_OK);
    for (int rank = 0; rank < self->root.context->size; rank++)
        CHECK(coordinator_await_ready(&self->root, rank, NULL) == COVEY_OK);
    self->setup_seconds = clock_now() - start;
}

static void assign_to_all(trial *self, size_t task)
{
    self->assigned_at = clock_now();
    for (int rank = 0; rank < self->root.context->size; rank++)
        coordinator_assign(
            &self->root, rank,
            &(assignment){.phase = PHASE_FIT,
                          .task = task,
                          .label = {.family = FAMILY, .predicted_seconds = PREDICTED}});
}

/* The rank's spans as one, which has the ending of the last. `count` gets their number. */
static span join_spans(const trial *self, int rank, size_t *count)
{
    span whole = {0};
    *count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&self->spans, span); i++) {
        span piece = BUFFER_ITEMS(&self->spans, span)[i];
        if (piece.rank != (uint32_t)rank)
            continue;
        if ((*count)++ > 0) {
            CHECK(whole.ending == SPAN_CONTINUES && piece.start >= whole.end);
            piece.start = whole.start;
            piece.steps += whole.steps;
            piece.work += whole.work;
            piece.io_seconds += whole.io_seconds;
        }
        whole = piece;
    }
    return whole;
}

/* A clock can be told no better than messages travel, which on a busy machine is slowly. */
static void check_task(const trial *self, int rank, true_times truth, double round_trip)
{
    size_t count;
    span whole = join_spans(self, rank, &count);
    double origin = self->root.context->epoch + self->root.record.origin;
    double travel = round_trip - (truth.end - truth.start);
    double tolerance = 2 * (travel + self->setup_seconds) + ROUNDING;
    CHECK(fabs(origin + whole.start - truth.start) < tolerance);
    CHECK(fabs(origin + whole.end - truth.end) < tolerance);
    CHECK(count >= 2 && (double)count <= 1 + whole.task_seconds / heartbeat_interval(1));
    CHECK(whole.ending == SPAN_DONE && whole.family == FAMILY && whole.thread == 1);
    CHECK(whole.steps == STEPS && whole.work == STEPS * WORK_OF_STEP);
    CHECK(whole.bytes == sizeof truth && whole.predicted_seconds == PREDICTED);
    CHECK(whole.task_seconds >= truth.end - truth.start && whole.task_seconds <= round_trip);
    double least_io = STEPS * STEP_SECONDS / 2 - ROUNDING;
    CHECK(whole.io_seconds >= least_io && whole.io_seconds <= whole.task_seconds - least_io);
    CHECK(rank == ROOT ? isnan(whole.transfer_seconds)
                       : whole.transfer_seconds >= 0 && whole.transfer_seconds < tolerance);
}

static covey_status check_result(void *user, worker_event *event, covey_error *error)
{
    (void)error;
    trial *self = user;
    if (event->kind != EVENT_DONE)
        return COVEY_OK;
    check_task(self, event->rank, *BUFFER_ITEMS(&event->body, true_times),
               clock_now() - self->assigned_at);
    self->done = ++self->results == self->root.context->size;
    return COVEY_OK;
}

static void tasks_are_cut_and_put_on_the_roots_clock(trial *self)
{
    assign_to_all(self, FINITE);
    event_loop loop = {
        .hear = check_result, .review_seconds = 1, .done = &self->done, .user = self};
    CHECK(coordinator_run(&self->root, &loop, NULL) == COVEY_OK);
    coordinator_dismiss(&self->root, &(covey_error){0});
}

static covey_status look_for_spans(void *user, covey_error *error)
{
    (void)error;
    trial *self = user;
    size_t count = 1;
    for (int rank = 0; count > 0 && rank < self->root.context->size; rank++)
        join_spans(self, rank, &count);
    self->done = count > 0;
    return COVEY_OK;
}

static void a_task_that_never_ends_is_recorded_meanwhile_and_at_the_end(trial *self)
{
    size_t count;
    assign_to_all(self, ENDLESS);
    event_loop loop = {
        .review = look_for_spans, .review_seconds = 0.01, .done = &self->done, .user = self};
    CHECK(coordinator_run(&self->root, &loop, NULL) == COVEY_OK);
    coordinator_dismiss(&self->root, &(covey_error){0});
    for (int rank = 0; rank < self->root.context->size; rank++)
        CHECK(join_spans(self, rank, &count).ending == SPAN_CANCELLED && count >= 2);
}

static void the_roots_own_work_is_cut_and_outlives_a_failure(trial *self)
{
    size_t count;
    coordinator_start_span(&self->root, PHASE_READ);
    for (int step = 0; step < STEPS; step++) {
        clock_sleep(STEP_SECONDS);
        CHECK(coordinator_check_stop(&self->root, NULL) == COVEY_OK);
    }
    CHECK(join_spans(self, ROOT, &count).ending == SPAN_CONTINUES);
    coordinator_dismiss(&self->root, &(covey_error){.status = COVEY_FAILED});
    span whole = join_spans(self, ROOT, &count);
    CHECK(whole.ending == SPAN_FAILED && whole.phase == PHASE_READ && whole.thread == MAIN_THREAD);
    CHECK(whole.end - whole.start >= STEPS * STEP_SECONDS - ROUNDING);
}

/* `lead` dismisses the ranks. */
static void run_job(covey_context *context, void (*lead)(trial *self))
{
    const job_stage stages[] = {{&trial_stage, NULL}, {0}};
    if (context->rank != ROOT) {
        worker_serve(context, stages, NULL);
        return;
    }
    trial self = {0};
    CHECK(coordinator_begin(&self.root, context, stages, 1, (listener){0}, NULL) == COVEY_OK);
    recorder_observe(&self.root.record, (span_observer){.span = keep_span, .user = &self});
    set_up(&self);
    lead(&self);
    coordinator_release(&self.root);
    buffer_release(&self.spans);
}

int main(void)
{
    covey_context *context = ranks_begin();
    context->epoch += (context->rank % 2 ? SKEW : -SKEW) * context->rank;
    run_job(context, tasks_are_cut_and_put_on_the_roots_clock);
    run_job(context, a_task_that_never_ends_is_recorded_meanwhile_and_at_the_end);
    run_job(context, the_roots_own_work_is_cut_and_outlives_a_failure);
    return ranks_end(context);
}
