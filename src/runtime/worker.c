#include "src/runtime/worker.h"

static const double LONGEST_PAUSE = 5e-3;
static const double GOODBYE_SECONDS =
    5; /* a root that gave up on us never takes our last letters */

static void report_failure(worker *self, const covey_error *error)
{
    self->broken = true;
    letter_post(&self->context->post, ROOT, LETTER_FAILURE, NULL, error, sizeof *error);
}

static covey_status take_briefing(worker *self, buffer *body, buffer *reply, covey_error *error)
{
    brief_trailer briefed;
    letter_strip(body, &briefed, sizeof briefed);
    if (self->threads) {
        executor_drain(self->threads);
    } else {
        self->thread_count = briefed.threads ? briefed.threads : self->context->cores;
        TRY(executor_start(self->context, &self->handlers, self->thread_count, &briefed.counters,
                           &self->threads, error));
    }
    TRY(self->handlers.brief(self->handlers.state, cursor_over(body), reply, error));
    ready_trailer ready = {briefed.number, self->thread_count, place_of_this_process()};
    letter_post(&self->context->post, ROOT, LETTER_READY, reply, &ready, sizeof ready);
    return COVEY_OK;
}

void worker_obey(worker *self, letter *received)
{
    if (self->broken)
        return;
    covey_error error = {0};
    if (received->kind == LETTER_BRIEF) {
        buffer reply = {0};
        error.status = take_briefing(self, &received->body, &reply, &error);
        buffer_release(&reply);
    } else if (received->kind == LETTER_ASSIGN) {
        assign_trailer assigned;
        letter_strip(&received->body, &assigned, sizeof assigned);
        error.status = executor_submit(self->threads, &assigned, &received->body, &error);
    } else {
        uint64_t ticket;
        letter_strip(&received->body, &ticket, sizeof ticket);
        executor_cancel(self->threads, ticket);
    }
    if (error.status != COVEY_OK)
        report_failure(self, &error);
}

static void pulse_if_due(worker *self)
{
    mailbox *post = &self->context->post;
    double now = clock_now(), last_activity = post->last_activity;
    if (now - self->last_pulse < pulse_interval(self->context->size) ||
        mailbox_unsent(post, ROOT) > 0)
        return;
    buffer progress = {0};
    executor_report(self->threads, &progress);
    mailbox_send(post, ROOT, LETTER_PULSE, &progress);
    self->last_pulse = now;
    post->last_activity = last_activity; /* nobody answers a pulse */
}

bool worker_report(worker *self)
{
    if (!self->threads)
        return false;
    bool reported = false;
    result_trailer ended;
    for (buffer result; executor_collect(self->threads, &ended, &result); reported = true)
        letter_post(&self->context->post, ROOT, LETTER_RESULT, &result, &ended, sizeof ended);
    pulse_if_due(self);
    return reported;
}

void worker_rest(worker *self, double longest)
{
    double pause = mailbox_pause(&self->context->post, longest);
    if (self->threads)
        executor_wait(self->threads, pause);
    else
        clock_sleep(pause);
}

void worker_release(worker *self)
{
    executor_stop(self->threads);
    self->threads = NULL;
}

static covey_error work_until_stopped(worker *self)
{
    mailbox *post = &self->context->post;
    while (post->failure.status == COVEY_OK) {
        for (letter received; mailbox_receive(post, &received);) {
            covey_error outcome;
            bool stop = received.kind == LETTER_STOP;
            if (stop)
                letter_strip(&received.body, &outcome, sizeof outcome);
            else
                worker_obey(self, &received);
            buffer_release(&received.body);
            if (stop)
                return outcome;
        }
        if (atomic_exchange(&self->context->stop_requested, false))
            mailbox_send(post, ROOT, LETTER_PLEA, NULL);
        worker_report(self);
        worker_rest(self, LONGEST_PAUSE);
    }
    covey_error failure = post->failure;
    report_failure(self, &failure);
    return failure;
}

covey_status worker_serve(covey_context *context, const job_handlers *handlers, covey_error *error)
{
    worker self = {.context = context, .handlers = *handlers};
    mailbox *post = &context->post;
    mailbox_stay_alert(post);
    covey_error outcome = work_until_stopped(&self);

    mailbox_send(post, ROOT, LETTER_GOODBYE, NULL);
    double deadline = clock_now() + GOODBYE_SECONDS;
    while (mailbox_unsent(post, ROOT) > 0 && clock_now() < deadline)
        clock_sleep(mailbox_pause(post, LONGEST_PAUSE));
    worker_release(&self);
    atomic_store(&context->stop_requested, false);
    if (error && outcome.status != COVEY_OK)
        *error = outcome;
    return outcome.status;
}
