#include "src/runtime/coordinator.h"

#include "src/base/blas_room.h"
#include "src/base/sizes.h"
#include "src/telemetry/counter_choice.h"

#include <math.h>
#include <stdlib.h>

static const double LONGEST_PAUSE = 2e-3;

/* In heartbeats. A rank that gets no orders is then told the time, to keep its drift in check. */
static const double TELL_TIME_AFTER = 40;

/* In heartbeats. Backing a task up too soon wastes a little time, but giving up on a rank makes the
 * caller abort the job, so that takes longer than SILENT_AFTER_HEARTBEATS. */
static const double LOST_AFTER = 12, SHORTEST_GRACE = 2;

covey_status coordinator_begin(coordinator *root, covey_context *context, const job_stage *stages,
                               size_t threads, listener audience, covey_error *error)
{
    *root = (coordinator){.context = context,
                          .local = worker_make(context, stages),
                          .threads_wanted = threads,
                          .timer = {.watch = stopwatch_open(context), .book = &root->log},
                          .audience = audience};
    free(context->summary);
    context->summary = NULL;
    recorder_begin(&root->record, (size_t)context->size, context_now(context));
    TRY(logbook_begin(&root->log, context, &root->record, error));
    root->workers = calloc((size_t)context->size, sizeof *root->workers);
    if (!root->workers)
        return NO_MEMORY(error);
    return blas_make_room(coordinator_threads(root), error); /* for work before any stage */
}

static void post_setup(coordinator *root, uint64_t stage, const buffer *setup)
{
    covey_context *context = root->context;
    setup_trailer trailer = {.number = ++root->setups,
                             .serial = ++context->setups,
                             .stage = stage,
                             .threads = root->threads_wanted,
                             .counters = root->record.counters};
    for (int rank = context->size - 1; rank >= 0; rank--) {
        buffer copy = {.failed = setup->failed};
        buffer_put(&copy, setup->data, setup->size, 1);
        trailer.sent = context_now(context);
        root->workers[rank].last_told_time = clock_now();
        message_send(&context->mail, rank, MESSAGE_SETUP, &copy, &trailer, sizeof trailer);
        root->workers[rank].ready = false;
        if (root->setups == 1)
            root->workers[rank].last_heard = clock_now();
    }
}

covey_status coordinator_set_up(coordinator *root, const stage_kind *kind, buffer *setup,
                                covey_error *error)
{
    const job_stage *stages = root->local.stages, *row = stages;
    while (row->kind && row->kind != kind)
        row++;
    buffer body = setup ? buffer_take(setup) : (buffer){0};
    if (row->kind)
        post_setup(root, (uint64_t)(row - stages), &body);
    buffer_release(&body);
    return row->kind ? COVEY_OK
                     : FAIL(error, COVEY_FAILED, "the job has no stage \"%s\"", kind->name);
}

covey_status coordinator_leave_stage(coordinator *root, covey_error *error)
{
    post_setup(root, NO_STAGE, &(buffer){0});
    return coordinator_await_ready(root, ROOT, error);
}

static covey_status await_replies(coordinator *root, covey_error *error)
{
    for (int rank = 0; rank < root->context->size; rank++)
        TRY(coordinator_await_ready(root, rank, error));
    return COVEY_OK;
}

covey_status coordinator_set_up_together(coordinator *root, const stage_kind *kind, buffer *setup,
                                         covey_error *error)
{
    post_setup(root, NO_STAGE, &(buffer){0});
    TRY(await_replies(root, error));
    TRY(coordinator_set_up(root, kind, setup, error));
    mailbox_flush(&root->context->mail); /* the root's own set-up waits for the others */
    return await_replies(root, error);
}

uint32_t coordinator_new_families(coordinator *root, size_t count)
{
    uint32_t first = root->families + 1;
    root->families += (uint32_t)count;
    return first;
}

uint64_t coordinator_assign(coordinator *root, int rank, assignment *task)
{
    assign_trailer trailer = {.ticket = ++root->tickets,
                              .task = task->task,
                              .phase = task->phase,
                              .threads = (uint32_t)size_max(task->threads, 1),
                              .hint = task->hint,
                              .label = task->label,
                              .awaited_sum = task->awaited_sum,
                              .posts_parts = task->posts_parts,
                              .sent = context_now(root->context)};
    message_send(&root->context->mail, rank, MESSAGE_ASSIGN, &task->order, &trailer,
                 sizeof trailer);
    root->workers[rank].unanswered++;
    root->workers[rank].last_told_time = clock_now();
    return trailer.ticket;
}

void coordinator_cancel(coordinator *root, int rank, uint64_t ticket)
{
    message_send(&root->context->mail, rank, MESSAGE_CANCEL, NULL, &ticket, sizeof ticket);
}

static covey_status relay_failure(const coordinator *root, message *received, covey_error *error)
{
    covey_error cause;
    message_strip(&received->body, &cause, sizeof cause);
    const char *node = place_node(&root->workers[received->peer].place);
    if (received->peer == ROOT)
        return FAIL(error, cause.status, "%s", cause.message);
    return FAIL(error, cause.status, "rank %d%s%s: %s", received->peer, *node ? " on " : "", node,
                cause.message);
}

static void note_ready(coordinator *root, message *received, worker_event *event)
{
    worker_state *member = &root->workers[received->peer];
    ready_trailer ready;
    message_strip(&received->body, &ready, sizeof ready);
    member->threads = ready.facts.threads;
    member->place = ready.facts.place;
    logbook_note_vitals(&root->log, received->peer, &ready.vitals);
    logbook_introduce(&root->log, received->peer, &ready.facts);
    if (ready.number != root->setups)
        return;
    member->ready = true;
    buffer_release(&member->reply);
    member->reply = buffer_take(&received->body);
    event->kind = EVENT_READY;
}

static covey_status note_result(coordinator *root, message *received, worker_event *event,
                                covey_error *error)
{
    result_trailer ended = logbook_take_result(&root->log, received);
    root->workers[received->peer].unanswered--;
    if (ended.timing.ending == SPAN_FAILED)
        return relay_failure(root, received, error);
    if (ended.timing.ending == SPAN_DONE && !ended.untraced)
        counters_warn_of_gaps(&root->record.counters, ended.timing.counts, received->peer,
                              &root->audience);
    event->kind = ended.timing.ending == SPAN_DONE ? EVENT_DONE : EVENT_CANCELLED;
    event->ticket = ended.ticket;
    event->timing = ended.timing;
    event->timing.start = ended.timing.end - ended.timing.task_seconds;
    event->timing.steps = (int64_t)ended.steps;
    event->timing.cpu_seconds = ended.cpu_seconds;
    event->body = buffer_take(&received->body);
    return COVEY_OK;
}

static void note_heard(coordinator *root, int rank)
{
    root->workers[rank].last_heard = clock_now();
    root->workers[rank].silent = false;
    logbook_note_answer(&root->log, rank);
}

static covey_status read_message(coordinator *root, message *received, worker_event *event,
                                 covey_error *error)
{
    uint32_t *owed = &root->context->goodbyes_owed[received->peer];
    note_heard(root, received->peer);
    event->rank = received->peer;
    if (worker_hear_peer(&root->local, received))
        return COVEY_OK;
    if (*owed > 0) {
        *owed -= received->kind == MESSAGE_GOODBYE;
        return COVEY_OK;
    }
    switch (received->kind) {
    case MESSAGE_READY:
        note_ready(root, received, event);
        return COVEY_OK;
    case MESSAGE_RESULT:
        return note_result(root, received, event, error);
    case MESSAGE_SPANS:
        logbook_take_spans(&root->log, received);
        return COVEY_OK;
    case MESSAGE_HEARTBEAT:
        logbook_take_vitals(&root->log, received);
        event->kind = EVENT_HEARTBEAT;
        event->body = buffer_take(&received->body);
        return COVEY_OK;
    case MESSAGE_FAILURE:
        return relay_failure(root, received, error);
    case MESSAGE_STOP_REQUEST:
        root->stopping_rank = received->peer;
        return COVEY_OK;
    default:
        worker_obey(&root->local, received);
        return COVEY_OK;
    }
}

static covey_status heed_stop(const coordinator *root, covey_error *error)
{
    static const char outlook[] = "Run the same command again to finish the job.";
    /* A setup may be collective, and then the others wait for the root to take its own. */
    if (root->setups > 0 && !root->workers[ROOT].ready)
        return COVEY_OK;
    if (atomic_load(&root->context->stop_requested))
        return FAIL(error, COVEY_STOPPED, "stopped on request. %s", outlook);
    if (root->stopping_rank != ROOT)
        return FAIL(error, COVEY_STOPPED, "stopped on request of rank %d. %s", root->stopping_rank,
                    outlook);
    return COVEY_OK;
}

static double heartbeats_since(const coordinator *root, double moment)
{
    return (clock_now() - moment) / heartbeat_interval(root->context->size);
}

static bool is_silent(const coordinator *root, int rank)
{
    return heartbeats_since(root, root->workers[rank].last_heard) > SILENT_AFTER_HEARTBEATS;
}

/* When the latest look found no message. The silence is known only up to that look, since the root
 * may have stood still after it. A setup holds up a rank's heartbeats, so it gets longer. */
static void log_silence(coordinator *root, int rank)
{
    const worker_state *member = &root->workers[rank];
    double since = fmax(member->last_heard, root->log.watching_since);
    double heartbeats = (root->log.last_look - since) / heartbeat_interval(root->context->size);
    if (heartbeats > (member->ready ? SILENT_AFTER_HEARTBEATS : LOST_AFTER))
        logbook_note_silence(&root->log, rank, since - root->context->epoch);
}

static void keep_clock_in_check(coordinator *root, int rank)
{
    worker_state *member = &root->workers[rank];
    if (!member->ready || is_silent(root, rank) ||
        heartbeats_since(root, member->last_told_time) < TELL_TIME_AFTER)
        return;
    double now = context_now(root->context);
    message_send(&root->context->mail, rank, MESSAGE_CLOCK, NULL, &now, sizeof now);
    member->last_told_time = clock_now();
}

static void review_ranks_if_due(coordinator *root)
{
    if (root->setups == 0 || heartbeats_since(root, root->last_review) < 1)
        return;
    root->last_review = clock_now();
    for (int rank = 1; rank < root->context->size; rank++) {
        log_silence(root, rank);
        keep_clock_in_check(root, rank);
    }
}

/* A vain look and a rest take far less than a heartbeat, unless the process is stopped or swapped
 * out. */
static void note_any_stall(coordinator *root)
{
    double began = root->log.last_look;
    if (heartbeats_since(root, began) > SILENT_AFTER_HEARTBEATS)
        logbook_note_stall(&root->log, began - root->context->epoch);
}

static covey_status next_event(coordinator *root, double seconds, worker_event *event,
                               covey_error *error)
{
    mailbox *mail = &root->context->mail;
    double deadline = clock_now() + seconds;
    *event = (worker_event){.kind = EVENT_QUIET};
    while (event->kind == EVENT_QUIET) {
        message received;
        TRY(heed_stop(root, error));
        worker_report(&root->local);
        logbook_note_look(&root->log);
        if (mailbox_receive(mail, &received)) {
            covey_status status = read_message(root, &received, event, error);
            buffer_release(&received.body);
            TRY(status);
        } else if (mail->failure.status != COVEY_OK) {
            return FAIL(error, mail->failure.status, "%s", mail->failure.message);
        } else {
            review_ranks_if_due(root);
            bool is_due = clock_now() >= deadline;
            if (!is_due)
                worker_rest(&root->local, LONGEST_PAUSE);
            note_any_stall(root);
            if (is_due)
                break;
        }
    }
    return COVEY_OK;
}

static covey_status review(coordinator *root, const event_loop *loop, covey_error *error)
{
    for (int rank = ROOT + 1; rank < root->context->size; rank++)
        root->workers[rank].silent = is_silent(root, rank);
    return loop->review ? loop->review(loop->user, error) : COVEY_OK;
}

covey_status coordinator_run(coordinator *root, const event_loop *loop, covey_error *error)
{
    for (double next_review = clock_now() + loop->first_review_seconds; !*loop->done;) {
        worker_event event;
        TRY(next_event(root, next_review - clock_now(), &event, error));
        if (event.kind == EVENT_QUIET) {
            TRY(review(root, loop, error));
            next_review = clock_now() + loop->review_seconds;
            continue;
        }
        covey_status status = loop->hear ? loop->hear(loop->user, &event, error) : COVEY_OK;
        buffer_release(&event.body);
        TRY(status);
        if (loop->reviews_news)
            next_review = 0;
    }
    return COVEY_OK;
}

covey_status coordinator_await_ready(coordinator *root, int rank, covey_error *error)
{
    event_loop loop = {.review_seconds = 1, .done = &root->workers[rank].ready};
    return coordinator_run(root, &loop, error);
}

covey_status coordinator_check_stop(coordinator *root, covey_error *error)
{
    main_timer_cut_if_due(&root->timer);
    worker_event none; /* ranks that were never set up have nothing to report */
    return root->setups == 0 ? next_event(root, 0, &none, error) : heed_stop(root, error);
}

void coordinator_start_span(coordinator *root, job_phase phase)
{
    main_timer_start(&root->timer, phase);
}

void coordinator_end_span(coordinator *root)
{
    main_timer_end(&root->timer, SPAN_DONE);
}

/* Spans of cancelled tasks still count: they show what a straggler was doing. */
static void log_last_message(coordinator *root, message *received)
{
    if (received->kind == MESSAGE_RESULT)
        logbook_take_result(&root->log, received);
    else if (received->kind == MESSAGE_SPANS)
        logbook_take_spans(&root->log, received);
    else if (received->kind == MESSAGE_READY)
        note_ready(root, received, &(worker_event){0});
    else if (received->kind == MESSAGE_GOODBYE && received->body.size > 0)
        logbook_take_vitals(&root->log, received);
}

static void read_last_messages(coordinator *root)
{
    logbook_note_look(&root->log);
    for (message received; mailbox_receive(&root->context->mail, &received);) {
        uint32_t *owed = &root->context->goodbyes_owed[received.peer];
        if (root->workers)
            note_heard(root, received.peer);
        worker_hear_peer(&root->local, &received);
        if (root->workers && *owed <= 1)
            log_last_message(root, &received);
        *owed -= received.kind == MESSAGE_GOODBYE && received.peer != ROOT;
        buffer_release(&received.body);
    }
}

static bool awaits_goodbye(const coordinator *root, double stopped_at)
{
    for (int rank = 1; rank < root->context->size; rank++) {
        double heard = root->setups > 0 ? root->workers[rank].last_heard : stopped_at;
        if (root->context->goodbyes_owed[rank] > 0 &&
            (heartbeats_since(root, stopped_at) < SHORTEST_GRACE ||
             heartbeats_since(root, heard) < LOST_AFTER))
            return true;
    }
    return false;
}

static void name_lost_ranks(coordinator *root)
{
    covey_context *context = root->context;
    context->lost_ranks.size = 0;
    for (int rank = 1; rank < context->size; rank++) {
        if (context->goodbyes_owed[rank] == 0)
            continue;
        buffer_put(&context->lost_ranks, &rank, 1, sizeof rank);
        const char *node = root->workers ? place_node(&root->workers[rank].place) : "";
        listener_warn(&root->audience, "rank %d%s%s does not answer; the job ends without it", rank,
                      *node ? " on " : "", node);
        if (root->workers)
            root->workers[rank].passed_over = true;
    }
}

static void close_logbook(coordinator *root)
{
    for (int rank = 0; root->workers && rank < root->context->size; rank++) {
        bool lost = root->context->goodbyes_owed[rank] > 0;
        if (lost && root->setups > 0)
            log_silence(root, rank);
        logbook_close_page(&root->log, rank, root->workers[rank].passed_over, lost);
    }
}

void coordinator_dismiss(coordinator *root, const covey_error *outcome)
{
    covey_context *context = root->context;
    main_timer_end(&root->timer, outcome->status == COVEY_STOPPED ? SPAN_CANCELLED : SPAN_FAILED);
    for (int rank = 1; rank < context->size; rank++) {
        message_send(&context->mail, rank, MESSAGE_STOP, NULL, outcome, sizeof *outcome);
        context->goodbyes_owed[rank]++;
    }
    worker_sign_off(&root->local);
    if (root->local.threads)
        worker_say_goodbye(&root->local);
    double stopped_at = clock_now();
    for (read_last_messages(root);
         !worker_is_settled(&root->local) || awaits_goodbye(root, stopped_at);
         read_last_messages(root))
        clock_sleep(mailbox_pause(&context->mail, LONGEST_PAUSE));
    for (int rank = 1; rank < context->size; rank++)
        mailbox_send_parting(&context->mail, rank, MESSAGE_LEAVE);
    mailbox_flush(&context->mail); /* a lost rank that wakes later must find its dismissal */
    worker_release(&root->local);  /* last, since its task may be long in ending */
    name_lost_ranks(root);
    close_logbook(root);
    atomic_store(&context->stop_requested, false);
}

void coordinator_release(coordinator *root)
{
    for (int rank = 0; root->workers && rank < root->context->size; rank++)
        buffer_release(&root->workers[rank].reply);
    free(root->workers);
    logbook_release(&root->log);
    stopwatch_close(&root->timer.watch);
    recorder_release(&root->record);
    *root = (coordinator){0};
}
