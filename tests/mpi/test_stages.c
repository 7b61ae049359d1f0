/* A job's table of stages on real ranks. Each rank checks the calls that it got. */
#include "src/base/random.h"
#include "src/runtime/coordinator.h"
#include "tests/support/ranks.h"

#include <string.h>

enum { KINDS = 3, STEPS = 40, CALLS_PER_STEP = 3 };

/* A row's set-up, task and release add its letter as a capital, a digit and in lower case. */
static char calls[STEPS * CALLS_PER_STEP + 1];

static void note_call(char first, const void *row)
{
    calls[strlen(calls)] = (char)(first + *(const int *)row);
}

static covey_status set_up(void *row, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    note_call('A', row);
    return setup.left == 0 ? COVEY_OK : BAD_INPUT(error, "refused");
}

static covey_status run(void *row, const task_call *call, covey_error *error)
{
    (void)call;
    (void)error;
    note_call('0', row);
    return COVEY_OK;
}

static void release(void *row)
{
    note_call('a', row);
}

static const stage_kind kinds[KINDS] = {
    {"first", set_up, run, release}, {"second", set_up, run, release}, {"bare", NULL, run, NULL}};
static int rows[KINDS] = {0, 1, 2};
static const job_stage stages[] = {
    {&kinds[0], &rows[0]}, {&kinds[1], &rows[1]}, {&kinds[2], &rows[2]}, {0}};

static size_t kind_at(size_t step)
{
    return random_derive(13, step) % KINDS;
}

typedef struct {
    int awaited;
    bool done;
} countdown;

static covey_status count_result(void *user, worker_event *event, covey_error *error)
{
    (void)error;
    countdown *results = user;
    results->awaited -= event->kind == EVENT_DONE;
    results->done = results->awaited == 0;
    return COVEY_OK;
}

static covey_status run_on_every_rank(coordinator *root, covey_error *error)
{
    for (int rank = 0; rank < root->context->size; rank++)
        coordinator_assign(root, rank, &(assignment){0});
    countdown results = {.awaited = root->context->size};
    event_loop loop = {
        .hear = count_result, .review_seconds = 1, .done = &results.done, .user = &results};
    return coordinator_run(root, &loop, error);
}

static covey_status lead_at_random(coordinator *root, covey_error *error)
{
    for (size_t step = 0; step < STEPS; step++) {
        TRY(coordinator_set_up(root, &kinds[kind_at(step)], NULL, error));
        TRY(run_on_every_rank(root, error));
    }
    return COVEY_OK;
}

static covey_status lead_into_refusal(coordinator *root, covey_error *error)
{
    buffer setup = {0};
    buffer_put_u64(&setup, 1);
    TRY(coordinator_set_up(root, &kinds[1], &setup, error));
    do /* another rank's refusal may come before the root's own set-up */
        coordinator_await_ready(root, ROOT, error);
    while (calls[0] == '\0' || error->status == COVEY_OK);
    return error->status;
}

static covey_status lead_astray(coordinator *root, covey_error *error)
{
    return coordinator_set_up(root, &(stage_kind){.name = "unlisted"}, NULL, error);
}

static covey_error run_job(covey_context *context,
                           covey_status (*lead)(coordinator *, covey_error *))
{
    covey_error outcome = {0};
    memset(calls, 0, sizeof calls);
    if (context->rank != ROOT) {
        worker_serve(context, stages, &outcome);
        return outcome;
    }
    coordinator root;
    CHECK(coordinator_begin(&root, context, stages, 1, (listener){0}, NULL) == COVEY_OK);
    outcome.status = lead(&root, &outcome);
    coordinator_dismiss(&root, &outcome);
    coordinator_release(&root);
    return outcome;
}

static void stages_may_come_in_any_order_and_again(covey_context *context)
{
    static const char *const calls_of[KINDS] = {"A0a", "B1b", "2"};
    CHECK(run_job(context, lead_at_random).status == COVEY_OK);
    const char *rest = calls;
    for (size_t step = 0; step < STEPS; step++) {
        const char *expected = calls_of[kind_at(step)];
        CHECK(strncmp(rest, expected, strlen(expected)) == 0);
        rest += strlen(expected);
    }
    CHECK(*rest == '\0');
}

static void a_failed_set_up_is_released(covey_context *context)
{
    CHECK(run_job(context, lead_into_refusal).status == COVEY_BAD_INPUT);
    CHECK(strcmp(calls, "Bb") == 0);
}

static void a_stage_outside_the_table_is_named(covey_context *context)
{
    covey_error outcome = run_job(context, lead_astray);
    CHECK(outcome.status == COVEY_FAILED && strstr(outcome.message, "\"unlisted\""));
    CHECK(calls[0] == '\0');
}

int main(void)
{
    covey_context *context = ranks_begin();
    stages_may_come_in_any_order_and_again(context);
    a_failed_set_up_is_released(context);
    a_stage_outside_the_table_is_named(context);
    return ranks_end(context);
}
