/* Spans of scripted tasks on real ranks whose clocks are far apart. All ranks are on one machine,
 * so its clock tells the truth. */
#include "src/base/io_clock.h"
#include "src/runtime/crew.h"
#include "tests/support/ranks.h"

#include <math.h>

enum { STEPS = 12, WORK_OF_STEP = 7, FAMILY = 5, FINITE = 0, ENDLESS = 1 };
static const double STEP_SECONDS = 0.05, SKEW = 1000, PREDICTED = 0.5, ROUNDING = 1e-3;

typedef struct {
    double start, end; /* by clock_now() */
} true_times;

typedef struct {
    crew team;
    buffer spans;
    double briefing_seconds;
} trial;

static covey_status take_briefing(void *state, cursor briefing, buffer *reply, covey_error *error)
{
    (void)state;
    (void)briefing;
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

static void keep_span(void *user, const span *timed)
{
    trial *self = user;
    if (timed->phase != PHASE_SILENT) /* which a busy machine may cause */
        buffer_put(&self->spans, timed, 1, sizeof *timed);
}

static crew_event next_event(trial *self)
{
    crew_event event;
    CHECK(crew_poll(&self->team, 0.01, &event, NULL) == COVEY_OK);
    return event;
}

static void brief(trial *self)
{
    double start = clock_now();
    crew_brief(&self->team, &(buffer){0});
    for (int ready = 0; ready < self->team.context->size;) {
        crew_event event = next_event(self);
        ready += event.kind == CREW_READY;
        buffer_release(&event.body);
    }
    self->briefing_seconds = clock_now() - start;
}

static void assign_to_all(trial *self, size_t task)
{
    for (int rank = 0; rank < self->team.context->size; rank++)
        crew_assign(&self->team, rank,
                    &(crew_task){.phase = PHASE_FIT,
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

/* A clock can be told no better than letters travel, which on a busy machine is slowly. */
static void check_task(const trial *self, int rank, true_times truth, double round_trip)
{
    size_t count;
    span whole = join_spans(self, rank, &count);
    double origin = self->team.context->epoch + self->team.record.origin;
    double travel = round_trip - (truth.end - truth.start);
    double tolerance = 2 * (travel + self->briefing_seconds) + ROUNDING;
    CHECK(fabs(origin + whole.start - truth.start) < tolerance);
    CHECK(fabs(origin + whole.end - truth.end) < tolerance);
    CHECK(count >= 2 && (double)count <= 1 + whole.task_seconds / pulse_interval(1));
    CHECK(whole.ending == SPAN_DONE && whole.family == FAMILY && whole.thread == 1);
    CHECK(whole.steps == STEPS && whole.work == STEPS * WORK_OF_STEP);
    CHECK(whole.bytes == sizeof truth && whole.predicted_seconds == PREDICTED);
    CHECK(whole.task_seconds >= truth.end - truth.start && whole.task_seconds <= round_trip);
    double least_io = STEPS * STEP_SECONDS / 2 - ROUNDING;
    CHECK(whole.io_seconds >= least_io && whole.io_seconds <= whole.task_seconds - least_io);
    CHECK(rank == ROOT ? isnan(whole.transfer_seconds)
                       : whole.transfer_seconds >= 0 && whole.transfer_seconds < tolerance);
}

static void tasks_are_cut_and_put_on_the_roots_clock(trial *self)
{
    double start = clock_now();
    assign_to_all(self, FINITE);
    for (int done = 0; done < self->team.context->size;) {
        crew_event event = next_event(self);
        if (event.kind == CREW_DONE) {
            check_task(self, event.rank, *BUFFER_ITEMS(&event.body, true_times),
                       clock_now() - start);
            done++;
        }
        buffer_release(&event.body);
    }
    crew_dismiss(&self->team, &(covey_error){0});
}

static void a_task_that_never_ends_is_recorded_meanwhile_and_at_the_end(trial *self)
{
    size_t count = 0;
    assign_to_all(self, ENDLESS);
    for (int rank = 0; rank<self->team.context->size; rank += count> 0) {
        crew_event event = next_event(self);
        buffer_release(&event.body);
        join_spans(self, rank, &count);
    }
    crew_dismiss(&self->team, &(covey_error){0});
    for (int rank = 0; rank < self->team.context->size; rank++)
        CHECK(join_spans(self, rank, &count).ending == SPAN_CANCELLED && count >= 2);
}

static void the_roots_own_work_is_cut_and_outlives_a_failure(trial *self)
{
    size_t count;
    crew_start_span(&self->team, PHASE_READ);
    for (int step = 0; step < STEPS; step++) {
        clock_sleep(STEP_SECONDS);
        CHECK(crew_check_stop(&self->team, NULL) == COVEY_OK);
    }
    CHECK(join_spans(self, ROOT, &count).ending == SPAN_CONTINUES);
    crew_dismiss(&self->team, &(covey_error){.status = COVEY_FAILED});
    span whole = join_spans(self, ROOT, &count);
    CHECK(whole.ending == SPAN_FAILED && whole.phase == PHASE_READ && whole.thread == MAIN_THREAD);
    CHECK(whole.end - whole.start >= STEPS * STEP_SECONDS - ROUNDING);
}

/* `lead` dismisses the crew. */
static void run_job(covey_context *context, void (*lead)(trial *self))
{
    job_handlers handlers = {take_briefing, sleep_in_steps, NULL};
    if (context->rank != ROOT) {
        worker_serve(context, &handlers, NULL);
        return;
    }
    trial self = {0};
    CHECK(crew_begin(&self.team, context, &handlers, 1, (listener){0}, NULL) == COVEY_OK);
    recorder_observe(&self.team.record, (span_observer){.span = keep_span, .user = &self});
    brief(&self);
    lead(&self);
    crew_release(&self.team);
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
