#include "src/runtime/worker.h"

#include "src/base/sizes.h"

#include <sys/resource.h>

static const double LONGEST_PAUSE = 5e-3;

/* A root that gave up on a rank never takes its last messages. */
static const double GOODBYE_SECONDS = 5;

/* Nor does a frozen peer answer the last requests. */
static const double SETTLE_SECONDS = 0.4;

static void report_failure(worker *self, const covey_error *error)
{
    self->broken = true;
    message_send(&self->context->mail, ROOT, MESSAGE_FAILURE, NULL, error, sizeof *error);
}

static double note_root_time(worker *self, double sent)
{
    self->root_time = (clock_echo){.asked = sent, .heard = context_now(self->context)};
    return self->root_time.heard;
}

static rank_vitals take_vitals(const worker *self)
{
    struct rusage used = {0};
    getrusage(RUSAGE_SELF, &used);
    rank_vitals vitals = {self->root_time, (int64_t)used.ru_maxrss * 1024};
    vitals.echo.answered = context_now(self->context);
    return vitals;
}

/* Ranks that have one mask have as many threads, too. */
static rank_facts describe_rank(const worker *self)
{
    const covey_context *context = self->context;
    return (rank_facts){.place = place_of_this_process(),
                        .threads = (uint32_t)self->thread_count,
                        .cores = (uint32_t)context->mask_cores,
                        .threads_per_core = (double)(self->thread_count * context->mask_sharers) /
                                            (double)size_max(context->mask_cores, 1)};
}

static void leave_stage(worker *self)
{
    depot_leave_stage(self->context->depot);
    if (self->in_force.kind && self->in_force.kind->release)
        self->in_force.kind->release(self->in_force.state);
    self->in_force = (job_stage){0};
    buffer_release(&self->peers.parcels);
}

static covey_status take_setup(worker *self, buffer *body, buffer *reply, covey_error *error)
{
    setup_trailer setup;
    message_strip(body, &setup, sizeof setup);
    note_root_time(self, setup.sent);
    if (self->threads) {
        executor_drain(self->threads);
    } else {
        self->thread_count = setup.threads ? setup.threads : self->context->cores;
        TRY(executor_start(self->context, &self->in_force, self->thread_count, &setup.counters,
                           &self->threads, error));
    }
    leave_stage(self);
    depot_enter_stage(self->context->depot, setup.serial, executor_wake, self->threads);
    if (setup.stage != NO_STAGE)
        self->in_force = self->stages[setup.stage];
    if (self->in_force.kind && self->in_force.kind->set_up)
        TRY(self->in_force.kind->set_up(self->in_force.state, cursor_over(body), reply, error));
    ready_trailer ready = {setup.number, describe_rank(self), take_vitals(self)};
    message_send(&self->context->mail, ROOT, MESSAGE_READY, reply, &ready, sizeof ready);
    return COVEY_OK;
}

static void hand_over_total(worker *self)
{
    if (self->peers.total.data)
        executor_deliver(self->threads, self->peers.number, &self->peers.total);
}

bool worker_hear_peer(worker *self, message *received)
{
    bool is_for_depot = received->kind == MESSAGE_FETCH || received->kind == MESSAGE_ITEM;
    if (is_for_depot)
        depot_hear(self->context->depot, received);
    return is_for_depot;
}

void worker_obey(worker *self, message *received)
{
    if (worker_hear_peer(self, received) || self->broken || received->kind == MESSAGE_LEAVE)
        return;
    covey_error error = {0};
    if (received->kind == MESSAGE_SETUP) {
        buffer reply = {0};
        error.status = take_setup(self, &received->body, &reply, &error);
        buffer_release(&reply);
    } else if (received->kind == MESSAGE_ASSIGN) {
        assign_trailer assigned;
        message_strip(&received->body, &assigned, sizeof assigned);
        assigned.arrived = note_root_time(self, assigned.sent);
        self->summing = assigned.posts_parts ? assigned.ticket : 0;
        buffer none = {0}, *parcels = assigned.awaited_sum ? &none : &self->peers.parcels;
        error.status = executor_submit(self->threads, &assigned, &received->body, parcels, &error);
    } else if (received->kind == MESSAGE_PEER) {
        error.status = exchange_hear(&self->peers, received, &error);
        hand_over_total(self);
    } else if (received->kind == MESSAGE_CLOCK) {
        double sent;
        message_strip(&received->body, &sent, sizeof sent);
        note_root_time(self, sent);
    } else {
        uint64_t ticket;
        message_strip(&received->body, &ticket, sizeof ticket);
        executor_cancel(self->threads, ticket);
    }
    if (error.status != COVEY_OK)
        report_failure(self, &error);
}

/* Takes `spans`. Without the memory for them, the job is worth more than its trace. */
static void post_spans(worker *self, buffer *spans)
{
    if (spans->size > 0 && !spans->failed)
        mailbox_send(&self->context->mail, ROOT, MESSAGE_SPANS, spans);
    buffer_release(spans);
}

static void heartbeat_if_due(worker *self)
{
    mailbox *mail = &self->context->mail;
    double now = clock_now(), last_activity = mail->last_activity;
    if (now - self->last_heartbeat < heartbeat_interval(self->context->size) ||
        mailbox_unsent(mail, ROOT) > 0)
        return;
    buffer progress = {0}, spans = {0};
    executor_report(self->threads, &progress, &spans);
    rank_vitals vitals = take_vitals(self);
    message_send(mail, ROOT, MESSAGE_HEARTBEAT, &progress, &vitals, sizeof vitals);
    post_spans(self, &spans);
    self->last_heartbeat = now;
    mail->last_activity = last_activity; /* nobody answers a heartbeat */
}

void worker_report(worker *self)
{
    depot_serve(self->context->depot);
    if (!self->threads)
        return;
    result_trailer ended;
    buffer result, posts, spans = {0};
    while (executor_collect(self->threads, &ended, &result, &posts, &spans)) {
        if (ended.ticket == self->summing)
            self->summing = 0;
        post_spans(self, &spans);
        message_send(&self->context->mail, ROOT, MESSAGE_RESULT, &result, &ended, sizeof ended);
        covey_error error;
        if (exchange_send(&self->peers, &posts, &error) != COVEY_OK)
            report_failure(self, &error);
        hand_over_total(self);
    }
    heartbeat_if_due(self);
}

/* Each look takes a core from the compute threads, and no sum can end without this rank's parts. */
void worker_rest(worker *self, double longest)
{
    double pause = self->summing ? longest : mailbox_pause(&self->context->mail, longest);
    if (self->threads)
        executor_wait(self->threads, pause);
    else
        clock_sleep(pause);
}

void worker_sign_off(worker *self)
{
    buffer spans = {0};
    if (self->threads)
        executor_abandon(self->threads, &spans);
    post_spans(self, &spans);
}

bool worker_is_settled(worker *self)
{
    return depot_settle(self->context->depot, SETTLE_SECONDS);
}

void worker_say_goodbye(worker *self)
{
    buffer goodbye = {0};
    if (self->threads) {
        rank_vitals vitals = take_vitals(self);
        buffer_put(&goodbye, &vitals, 1, sizeof vitals);
    }
    mailbox_send(&self->context->mail, ROOT, MESSAGE_GOODBYE, &goodbye);
}

void worker_release(worker *self)
{
    executor_stop(self->threads);
    self->threads = NULL;
    exchange_release(&self->peers);
    leave_stage(self);
}

static covey_error work_until_stopped(worker *self)
{
    mailbox *mail = &self->context->mail;
    while (mail->failure.status == COVEY_OK) {
        for (message received; mailbox_receive(mail, &received);) {
            covey_error outcome;
            bool stop = received.kind == MESSAGE_STOP;
            if (stop)
                message_strip(&received.body, &outcome, sizeof outcome);
            else
                worker_obey(self, &received);
            buffer_release(&received.body);
            if (stop)
                return outcome;
        }
        if (atomic_exchange(&self->context->stop_requested, false))
            mailbox_send(mail, ROOT, MESSAGE_STOP_REQUEST, NULL);
        worker_report(self);
        worker_rest(self, LONGEST_PAUSE);
    }
    covey_error failure = mail->failure;
    report_failure(self, &failure);
    return failure;
}

/* A message that nobody takes can hang MPI_Finalize. So a rank says goodbye once its own requests
 * are answered, and answers those of its peers until all have. */
static void take_leave(worker *self)
{
    mailbox *mail = &self->context->mail;
    bool said_goodbye = false, may_leave = false;
    for (double deadline = clock_now() + GOODBYE_SECONDS;
         clock_now() < deadline && mail->failure.status == COVEY_OK;) {
        for (message received; !may_leave && mailbox_receive(mail, &received);) {
            may_leave = received.kind == MESSAGE_LEAVE;
            worker_hear_peer(self, &received);
            buffer_release(&received.body);
        }
        if ((worker_is_settled(self) || may_leave) && !said_goodbye) {
            worker_say_goodbye(self);
            said_goodbye = true;
        }
        if (may_leave && mailbox_unsent(mail, ROOT) == 0)
            return;
        clock_sleep(mailbox_pause(mail, LONGEST_PAUSE));
    }
    if (!said_goodbye)
        worker_say_goodbye(self);
}

covey_status worker_serve(covey_context *context, const job_stage *stages, covey_error *error)
{
    worker self = worker_make(context, stages);
    mailbox *mail = &context->mail;
    mailbox_stay_alert(mail);
    covey_error outcome = work_until_stopped(&self);

    worker_sign_off(&self);
    take_leave(&self);
    worker_release(&self);
    atomic_store(&context->stop_requested, false);
    if (error && outcome.status != COVEY_OK)
        *error = outcome;
    return outcome.status;
}
