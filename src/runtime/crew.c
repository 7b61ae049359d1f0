#include "src/runtime/crew.h"

#include "src/base/blas_room.h"
#include "src/base/sizes.h"

#include <math.h>
#include <stdlib.h>

static const double LONGEST_PAUSE = 2e-3;

/* A rank that gets no orders is told the time after this many pulses, to keep its drift in check.
 */
static const double TELL_TIME_AFTER = 40;

/* In pulses. Backing a task up too soon wastes a little time, but giving up on a rank makes the
 * caller abort the job, so that takes longer than SILENT_AFTER_PULSES. */
static const double LOST_AFTER = 12, SHORTEST_GRACE = 2;

covey_status crew_begin(crew *team, covey_context *context, const job_handlers *handlers,
                        size_t threads, listener audience, covey_error *error)
{
    *team = (crew){.context = context,
                   .local = {.context = context, .handlers = *handlers},
                   .threads_wanted = threads,
                   .timer = {.watch = stopwatch_open(context), .book = &team->log},
                   .audience = audience};
    free(context->summary);
    context->summary = NULL;
    recorder_begin(&team->record, (size_t)context->size, context_now(context));
    TRY(logbook_begin(&team->log, context, &team->record, error));
    team->members = calloc((size_t)context->size, sizeof *team->members);
    if (!team->members)
        return NO_MEMORY(error);
    return blas_make_room(threads ? threads : context->cores,
                          error); /* for work before briefings */
}

static void post_briefing(crew *team, const buffer *briefing, bool is_muster)
{
    covey_context *context = team->context;
    brief_trailer trailer = {.number = ++team->briefings,
                             .threads = team->threads_wanted,
                             .counters = team->record.counters,
                             .is_muster = is_muster};
    for (int rank = context->size - 1; rank >= 0; rank--) {
        buffer copy = {.failed = briefing->failed};
        buffer_put(&copy, briefing->data, briefing->size, 1);
        trailer.sent = context_now(context);
        team->members[rank].last_told_time = clock_now();
        letter_post(&context->post, rank, LETTER_BRIEF, &copy, &trailer, sizeof trailer);
        team->members[rank].ready = false;
        if (team->briefings == 1)
            team->members[rank].last_heard = clock_now();
    }
}

void crew_brief(crew *team, const buffer *briefing)
{
    post_briefing(team, briefing, false);
}

static covey_status await_replies(crew *team, covey_error *error)
{
    for (int rank = 0; rank < team->context->size; rank++)
        while (!team->members[rank].ready) {
            crew_event event;
            TRY(crew_poll(team, 1, &event, error));
            buffer_release(&event.body);
        }
    return COVEY_OK;
}

covey_status crew_brief_together(crew *team, const buffer *briefing, covey_error *error)
{
    post_briefing(team, &(buffer){0}, true);
    TRY(await_replies(team, error));
    post_briefing(team, briefing, false);
    mailbox_flush(&team->context->post); /* the root's own briefing waits for the others */
    return await_replies(team, error);
}

uint32_t crew_new_families(crew *team, size_t count)
{
    uint32_t first = team->families + 1;
    team->families += (uint32_t)count;
    return first;
}

uint64_t crew_assign(crew *team, int rank, crew_task *task)
{
    assign_trailer trailer = {.ticket = ++team->tickets,
                              .task = task->task,
                              .phase = task->phase,
                              .threads = (uint32_t)size_max(task->threads, 1),
                              .hint = task->hint,
                              .label = task->label,
                              .sent = context_now(team->context)};
    letter_post(&team->context->post, rank, LETTER_ASSIGN, &task->order, &trailer, sizeof trailer);
    team->members[rank].unanswered++;
    team->members[rank].last_told_time = clock_now();
    return trailer.ticket;
}

void crew_cancel(crew *team, int rank, uint64_t ticket)
{
    letter_post(&team->context->post, rank, LETTER_CANCEL, NULL, &ticket, sizeof ticket);
}

static covey_status relay_failure(const crew *team, letter *received, covey_error *error)
{
    covey_error cause;
    letter_strip(&received->body, &cause, sizeof cause);
    const char *node = place_node(&team->members[received->peer].place);
    if (received->peer == ROOT)
        return FAIL(error, cause.status, "%s", cause.message);
    return FAIL(error, cause.status, "rank %d%s%s: %s", received->peer, *node ? " on " : "", node,
                cause.message);
}

static void note_ready(crew *team, letter *received, crew_event *event)
{
    crew_member *member = &team->members[received->peer];
    ready_trailer ready;
    letter_strip(&received->body, &ready, sizeof ready);
    member->threads = ready.facts.threads;
    member->place = ready.facts.place;
    logbook_note_vitals(&team->log, received->peer, &ready.vitals);
    logbook_introduce(&team->log, received->peer, &ready.facts);
    if (ready.number != team->briefings)
        return;
    member->ready = true;
    buffer_release(&member->reply);
    member->reply = buffer_take(&received->body);
    event->kind = CREW_READY;
}

static covey_status note_result(crew *team, letter *received, crew_event *event, covey_error *error)
{
    result_trailer ended = logbook_take_result(&team->log, received);
    team->members[received->peer].unanswered--;
    if (ended.timing.ending == SPAN_FAILED)
        return relay_failure(team, received, error);
    if (ended.timing.ending == SPAN_DONE && !ended.untraced)
        counters_warn_of_gaps(&team->record.counters, ended.timing.counts, received->peer,
                              &team->audience);
    event->kind = ended.timing.ending == SPAN_DONE ? CREW_DONE : CREW_CANCELLED;
    event->ticket = ended.ticket;
    event->timing = ended.timing;
    event->timing.start = ended.timing.end - ended.timing.task_seconds;
    event->timing.steps = (int64_t)ended.steps;
    event->timing.cpu_seconds = ended.cpu_seconds;
    event->body = buffer_take(&received->body);
    return COVEY_OK;
}

static void note_heard(crew *team, int rank)
{
    team->members[rank].last_heard = clock_now();
    logbook_note_answer(&team->log, rank);
}

static covey_status read_letter(crew *team, letter *received, crew_event *event, covey_error *error)
{
    uint32_t *owed = &team->context->goodbyes_owed[received->peer];
    note_heard(team, received->peer);
    event->rank = received->peer;
    if (*owed > 0) {
        *owed -= received->kind == LETTER_GOODBYE;
        return COVEY_OK;
    }
    switch (received->kind) {
    case LETTER_READY:
        note_ready(team, received, event);
        return COVEY_OK;
    case LETTER_RESULT:
        return note_result(team, received, event, error);
    case LETTER_SPANS:
        logbook_take_spans(&team->log, received);
        return COVEY_OK;
    case LETTER_PULSE:
        logbook_take_vitals(&team->log, received);
        event->kind = CREW_PULSE;
        event->body = buffer_take(&received->body);
        return COVEY_OK;
    case LETTER_FAILURE:
        return relay_failure(team, received, error);
    case LETTER_PLEA:
        team->pleading_rank = received->peer;
        return COVEY_OK;
    default:
        worker_obey(&team->local, received);
        return COVEY_OK;
    }
}

static covey_status heed_stop(const crew *team, covey_error *error)
{
    static const char outlook[] = "Run the same command again to finish the job.";
    /* A briefing may be collective, and then the others wait for the root to take its own. */
    if (team->briefings > 0 && !team->members[ROOT].ready)
        return COVEY_OK;
    if (atomic_load(&team->context->stop_requested))
        return FAIL(error, COVEY_STOPPED, "stopped on request. %s", outlook);
    if (team->pleading_rank != ROOT)
        return FAIL(error, COVEY_STOPPED, "stopped on request of rank %d. %s", team->pleading_rank,
                    outlook);
    return COVEY_OK;
}

static double pulses_since(const crew *team, double moment)
{
    return (clock_now() - moment) / pulse_interval(team->context->size);
}

/* When no letter is waiting. A briefing holds up a rank's pulses, so it gets longer for that. */
static void log_silence(crew *team, int rank)
{
    const crew_member *member = &team->members[rank];
    double since = fmax(member->last_heard, team->log.watching_since);
    if (pulses_since(team, since) > (member->ready ? SILENT_AFTER_PULSES : LOST_AFTER))
        logbook_note_silence(&team->log, rank, since - team->context->epoch);
}

static void keep_clock_in_check(crew *team, int rank)
{
    crew_member *member = &team->members[rank];
    if (!member->ready || crew_is_silent(team, rank) ||
        pulses_since(team, member->last_told_time) < TELL_TIME_AFTER)
        return;
    double now = context_now(team->context);
    letter_post(&team->context->post, rank, LETTER_CLOCK, NULL, &now, sizeof now);
    member->last_told_time = clock_now();
}

static void review_ranks_if_due(crew *team)
{
    if (team->briefings == 0 || pulses_since(team, team->last_review) < 1)
        return;
    team->last_review = clock_now();
    for (int rank = 1; rank < team->context->size; rank++) {
        log_silence(team, rank);
        keep_clock_in_check(team, rank);
    }
}

/* A rest is far shorter than a pulse, unless the process is stopped or swapped out. */
static void rest(crew *team)
{
    double began = clock_now();
    worker_rest(&team->local, LONGEST_PAUSE);
    if (pulses_since(team, began) > SILENT_AFTER_PULSES)
        logbook_note_stall(&team->log, began - team->context->epoch);
}

covey_status crew_poll(crew *team, double seconds, crew_event *event, covey_error *error)
{
    mailbox *post = &team->context->post;
    double deadline = clock_now() + seconds;
    *event = (crew_event){.kind = CREW_QUIET};
    while (event->kind == CREW_QUIET) {
        letter received;
        TRY(heed_stop(team, error));
        worker_report(&team->local);
        logbook_note_look(&team->log);
        if (mailbox_receive(post, &received)) {
            covey_status status = read_letter(team, &received, event, error);
            buffer_release(&received.body);
            TRY(status);
        } else if (post->failure.status != COVEY_OK) {
            return FAIL(error, post->failure.status, "%s", post->failure.message);
        } else {
            review_ranks_if_due(team);
            if (clock_now() >= deadline)
                break;
            rest(team);
        }
    }
    return COVEY_OK;
}

covey_status crew_check_stop(crew *team, covey_error *error)
{
    main_timer_cut_if_due(&team->timer);
    crew_event none; /* ranks that were never briefed have nothing to report */
    return team->briefings == 0 ? crew_poll(team, 0, &none, error) : heed_stop(team, error);
}

bool crew_is_silent(const crew *team, int rank)
{
    return rank != ROOT && pulses_since(team, team->members[rank].last_heard) > SILENT_AFTER_PULSES;
}

void crew_start_span(crew *team, job_phase phase)
{
    main_timer_start(&team->timer, phase);
}

void crew_end_span(crew *team)
{
    main_timer_end(&team->timer, SPAN_DONE);
}

/* Spans of cancelled tasks still count: they show what a straggler was doing. */
static void log_last_letter(crew *team, letter *received)
{
    if (received->kind == LETTER_RESULT)
        logbook_take_result(&team->log, received);
    else if (received->kind == LETTER_SPANS)
        logbook_take_spans(&team->log, received);
    else if (received->kind == LETTER_READY)
        note_ready(team, received, &(crew_event){0});
    else if (received->kind == LETTER_GOODBYE && received->body.size > 0)
        logbook_take_vitals(&team->log, received);
}

static void read_last_letters(crew *team)
{
    logbook_note_look(&team->log);
    for (letter received; mailbox_receive(&team->context->post, &received);) {
        uint32_t *owed = &team->context->goodbyes_owed[received.peer];
        if (team->members)
            note_heard(team, received.peer);
        if (team->members && *owed <= 1)
            log_last_letter(team, &received);
        *owed -= received.kind == LETTER_GOODBYE && received.peer != ROOT;
        buffer_release(&received.body);
    }
}

static bool awaits_goodbye(const crew *team, double stopped_at)
{
    for (int rank = 1; rank < team->context->size; rank++) {
        double heard = team->briefings > 0 ? team->members[rank].last_heard : stopped_at;
        if (team->context->goodbyes_owed[rank] > 0 &&
            (pulses_since(team, stopped_at) < SHORTEST_GRACE ||
             pulses_since(team, heard) < LOST_AFTER))
            return true;
    }
    return false;
}

static void name_lost_ranks(crew *team)
{
    covey_context *context = team->context;
    context->lost_ranks.size = 0;
    for (int rank = 1; rank < context->size; rank++) {
        if (context->goodbyes_owed[rank] == 0)
            continue;
        buffer_put(&context->lost_ranks, &rank, 1, sizeof rank);
        const char *node = team->members ? place_node(&team->members[rank].place) : "";
        listener_warn(&team->audience, "rank %d%s%s does not answer; the job ends without it", rank,
                      *node ? " on " : "", node);
        if (team->members)
            team->members[rank].passed_over = true;
    }
}

static void close_logbook(crew *team)
{
    for (int rank = 0; team->members && rank < team->context->size; rank++) {
        bool lost = team->context->goodbyes_owed[rank] > 0;
        if (lost && team->briefings > 0)
            log_silence(team, rank);
        logbook_close_page(&team->log, rank, team->members[rank].passed_over, lost);
    }
}

void crew_dismiss(crew *team, const covey_error *outcome)
{
    covey_context *context = team->context;
    main_timer_end(&team->timer, outcome->status == COVEY_STOPPED ? SPAN_CANCELLED : SPAN_FAILED);
    for (int rank = 1; rank < context->size; rank++) {
        letter_post(&context->post, rank, LETTER_STOP, NULL, outcome, sizeof *outcome);
        context->goodbyes_owed[rank]++;
    }
    if (team->local.threads)
        worker_sign_off(&team->local);
    worker_release(&team->local);
    double stopped_at = clock_now();
    for (read_last_letters(team); awaits_goodbye(team, stopped_at); read_last_letters(team))
        clock_sleep(mailbox_pause(&context->post, LONGEST_PAUSE));
    mailbox_flush(&context->post); /* a lost rank that wakes later must find its dismissal */
    name_lost_ranks(team);
    close_logbook(team);
    atomic_store(&context->stop_requested, false);
}

void crew_release(crew *team)
{
    for (int rank = 0; team->members && rank < team->context->size; rank++)
        buffer_release(&team->members[rank].reply);
    free(team->members);
    logbook_release(&team->log);
    stopwatch_close(&team->timer.watch);
    recorder_release(&team->record);
    *team = (crew){0};
}
