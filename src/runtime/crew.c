#include "src/runtime/crew.h"

#include "src/base/sizes.h"

#include <math.h>
#include <stdlib.h>

static const double LONGEST_PAUSE = 2e-3;

/* In pulses. Backing a task up too soon wastes a little time, but giving up on a rank makes the
 * caller abort the job, so that takes longer than SILENT_AFTER_PULSES. */
static const double LOST_AFTER = 12, SHORTEST_GRACE = 2;

covey_status crew_begin(crew *team, covey_context *context, const job_handlers *handlers,
                        size_t threads, listener audience, covey_error *error)
{
    *team = (crew){.context = context,
                   .local = {.context = context, .handlers = *handlers},
                   .threads_wanted = threads,
                   .audience = audience};
    free(context->summary);
    context->summary = NULL;
    recorder_begin(&team->record, (size_t)context->size, context_now(context));
    team->members = calloc((size_t)context->size, sizeof *team->members);
    return team->members ? COVEY_OK : NO_MEMORY(error);
}

void crew_brief(crew *team, const buffer *briefing)
{
    covey_context *context = team->context;
    brief_trailer trailer = {++team->briefings, team->threads_wanted, team->record.counters};
    for (int rank = context->size - 1; rank >= 0; rank--) {
        buffer copy = {.failed = briefing->failed};
        buffer_put(&copy, briefing->data, briefing->size, 1);
        letter_post(&context->post, rank, LETTER_BRIEF, &copy, &trailer, sizeof trailer);
        team->members[rank].ready = false;
        if (team->briefings == 1)
            team->members[rank].last_heard = clock_now();
    }
}

uint64_t crew_assign(crew *team, int rank, crew_task *task)
{
    assign_trailer trailer = {++team->tickets, task->task, task->phase,
                              (uint32_t)size_max(task->threads, 1), task->hint};
    letter_post(&team->context->post, rank, LETTER_ASSIGN, &task->order, &trailer, sizeof trailer);
    team->members[rank].unanswered++;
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
    member->threads = ready.threads;
    member->place = ready.place;
    recorder_rank(&team->record, (size_t)received->peer,
                  &(rank_facts){.place = ready.place, .threads = (uint32_t)ready.threads});
    if (ready.number != team->briefings)
        return;
    member->ready = true;
    buffer_release(&member->reply);
    member->reply = buffer_take(&received->body);
    event->kind = CREW_READY;
}

static covey_status note_result(crew *team, letter *received, crew_event *event, covey_error *error)
{
    result_trailer ended;
    letter_strip(&received->body, &ended, sizeof ended);
    team->members[received->peer].unanswered--;
    if (!(team->untraced_phases >> ended.timing.phase & 1))
        recorder_add(&team->record, &ended.timing);
    if (ended.timing.ending == SPAN_FAILED)
        return relay_failure(team, received, error);
    if (ended.timing.ending == SPAN_DONE)
        counters_warn_of_gaps(&team->record.counters, ended.timing.counts, received->peer,
                              &team->audience);
    event->kind = ended.timing.ending == SPAN_DONE ? CREW_DONE : CREW_CANCELLED;
    event->ticket = ended.ticket;
    event->timing = ended.timing;
    event->body = buffer_take(&received->body);
    return COVEY_OK;
}

static covey_status read_letter(crew *team, letter *received, crew_event *event, covey_error *error)
{
    uint32_t *owed = &team->context->goodbyes_owed[received->peer];
    team->members[received->peer].last_heard = clock_now();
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
    case LETTER_PULSE:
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

covey_status crew_poll(crew *team, double seconds, crew_event *event, covey_error *error)
{
    mailbox *post = &team->context->post;
    double deadline = clock_now() + seconds;
    *event = (crew_event){.kind = CREW_QUIET};
    while (event->kind == CREW_QUIET) {
        letter received;
        TRY(heed_stop(team, error));
        worker_report(&team->local);
        if (mailbox_receive(post, &received)) {
            covey_status status = read_letter(team, &received, event, error);
            buffer_release(&received.body);
            TRY(status);
        } else if (post->failure.status != COVEY_OK) {
            return FAIL(error, post->failure.status, "%s", post->failure.message);
        } else if (clock_now() < deadline) {
            worker_rest(&team->local, LONGEST_PAUSE);
        } else {
            break;
        }
    }
    return COVEY_OK;
}

covey_status crew_check_stop(crew *team, covey_error *error)
{
    crew_event none; /* ranks that were never briefed have nothing to report */
    return team->briefings == 0 ? crew_poll(team, 0, &none, error) : heed_stop(team, error);
}

static double pulses_since(const crew *team, double moment)
{
    return (clock_now() - moment) / pulse_interval(team->context->size);
}

bool crew_is_silent(const crew *team, int rank)
{
    return rank != ROOT && pulses_since(team, team->members[rank].last_heard) > SILENT_AFTER_PULSES;
}

void crew_record(crew *team, job_phase phase, double start)
{
    span timing = {.phase = phase,
                   .thread = MAIN_THREAD,
                   .task = NO_TASK,
                   .start = start,
                   .end = context_now(team->context)};
    counters_read(&(counter_set){0}, timing.counts);
    recorder_add(&team->record, &timing);
}

/* Spans of cancelled tasks still count: they show what a straggler was doing. */
static void read_last_letters(crew *team)
{
    for (letter received; mailbox_receive(&team->context->post, &received);) {
        uint32_t *owed = &team->context->goodbyes_owed[received.peer];
        if (received.kind == LETTER_RESULT && *owed <= 1) {
            result_trailer ended;
            letter_strip(&received.body, &ended, sizeof ended);
            recorder_add(&team->record, &ended.timing);
        }
        *owed -= received.kind == LETTER_GOODBYE;
        if (team->members)
            team->members[received.peer].last_heard = clock_now();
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

void crew_dismiss(crew *team, const covey_error *outcome)
{
    covey_context *context = team->context;
    for (int rank = 1; rank < context->size; rank++) {
        letter_post(&context->post, rank, LETTER_STOP, NULL, outcome, sizeof *outcome);
        context->goodbyes_owed[rank]++;
    }
    worker_release(&team->local);
    double stopped_at = clock_now();
    for (read_last_letters(team); awaits_goodbye(team, stopped_at); read_last_letters(team))
        clock_sleep(mailbox_pause(&context->post, LONGEST_PAUSE));
    name_lost_ranks(team);
    atomic_store(&context->stop_requested, false);
}

void crew_release(crew *team)
{
    for (int rank = 0; team->members && rank < team->context->size; rank++)
        buffer_release(&team->members[rank].reply);
    free(team->members);
    recorder_release(&team->record);
    *team = (crew){0};
}
