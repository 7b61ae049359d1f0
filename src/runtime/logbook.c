#include "src/runtime/logbook.h"

#include "src/runtime/task_timer.h"

#include <math.h>
#include <stdlib.h>

/* Facts are recorded anew when peak memory has grown by this factor, and at the job's end. */
static const double NOTABLE_GROWTH = 1.1;

static const double SHORT_ABSENCE = 5e-3, LONG_ABSENCE = 0.5;

typedef struct logbook_page {
    rank_facts facts;
    int64_t recorded_peak;
    clock_fit clock;
    buffer thread_ends; /* of double: where each thread's latest span ended */
    buffer beaten;      /* of uint64_t: tickets that are not reported on yet */

    bool silent;
    double silent_since, silence_recorded_until;
} page;

covey_status logbook_begin(logbook *book, const covey_context *context, recorder *record,
                           covey_error *error)
{
    *book = (logbook){
        .context = context, .record = record, .pages = calloc((size_t)context->size, sizeof(page))};
    return book->pages ? COVEY_OK : NO_MEMORY(error);
}

void logbook_note_look(logbook *book)
{
    double now = clock_now(), absence = now - book->last_look;
    if (absence > SHORT_ABSENCE)
        book->listening_since = now;
    if (absence > LONG_ABSENCE)
        book->watching_since = now;
    book->last_look = now;
}

static void record_facts(logbook *book, int rank)
{
    page *about = &book->pages[rank];
    about->recorded_peak = about->facts.peak_bytes;
    recorder_rank(book->record, (size_t)rank, &about->facts);
}

void logbook_introduce(logbook *book, int rank, const rank_facts *facts)
{
    rank_facts *known = &book->pages[rank].facts;
    known->place = facts->place;
    known->threads = facts->threads;
    known->cores = facts->cores;
    known->threads_per_core = facts->threads_per_core;
    record_facts(book, rank);
}

static void note_echo(logbook *book, int rank, clock_echo echo)
{
    page *about = &book->pages[rank];
    if (rank == ROOT)
        return;
    clock_fit_update(&about->clock, echo, context_now(book->context));
    about->facts.clock_error = clock_fit_error(&about->clock);
}

void logbook_note_vitals(logbook *book, int rank, const rank_vitals *vitals)
{
    page *about = &book->pages[rank];
    note_echo(book, rank, vitals->echo);
    about->facts.peak_bytes = vitals->peak_bytes;
    if (about->facts.threads > 0 &&
        (double)vitals->peak_bytes > NOTABLE_GROWTH * (double)about->recorded_peak)
        record_facts(book, rank);
}

/* NULL without memory. */
static double *end_of_thread(page *about, uint32_t thread)
{
    buffer *ends = &about->thread_ends;
    while (!ends->failed && BUFFER_COUNT(ends, double) <= thread)
        buffer_put(ends, &(double){-INFINITY}, 1, sizeof(double));
    return ends->failed ? NULL : &BUFFER_ITEMS(ends, double)[thread];
}

static void align(logbook *book, span *timed)
{
    page *about = &book->pages[timed->rank];
    timed->start -= about->clock.offset;
    timed->end -= about->clock.offset;

    /* The offset may have grown since the thread's last span, which must not be overlapped. */
    double *latest = end_of_thread(about, timed->thread);
    if (!latest)
        return;
    timed->start = fmax(timed->start, *latest);
    timed->end = fmax(timed->end, timed->start);
    *latest = timed->end;
}

void logbook_add(logbook *book, span timed)
{
    align(book, &timed);
    recorder_add(book->record, &timed);
}

void logbook_take_vitals(logbook *book, message *received)
{
    rank_vitals vitals;
    message_strip(&received->body, &vitals, sizeof vitals);
    logbook_note_vitals(book, received->peer, &vitals);
}

void logbook_take_spans(logbook *book, const message *received)
{
    for (size_t i = 0; i < BUFFER_COUNT(&received->body, span); i++)
        logbook_add(book, BUFFER_ITEMS(&received->body, span)[i]);
}

/* The order's way out and the result's way back, less any time that it waited for a busy root. */
static double transfer_seconds(const logbook *book, int rank, clock_echo echo)
{
    double offset = book->pages[rank].clock.offset;
    double on_its_way = fmax(echo.answered - offset, book->listening_since - book->context->epoch);
    return fmax(echo.heard - offset - echo.asked, 0) +
           fmax(context_now(book->context) - on_its_way, 0);
}

void logbook_note_beaten(logbook *book, int rank, uint64_t ticket)
{
    buffer_put_u64(&book->pages[rank].beaten, ticket);
}

static bool strike_if_beaten(page *about, uint64_t ticket)
{
    uint64_t *tickets = BUFFER_ITEMS(&about->beaten, uint64_t);
    size_t count = BUFFER_COUNT(&about->beaten, uint64_t);
    for (size_t i = 0; i < count; i++) {
        if (tickets[i] == ticket) {
            tickets[i] = tickets[count - 1];
            about->beaten.size -= sizeof ticket;
            return true;
        }
    }
    return false;
}

result_trailer logbook_take_result(logbook *book, message *received)
{
    result_trailer ended;
    message_strip(&received->body, &ended, sizeof ended);
    if (strike_if_beaten(&book->pages[received->peer], ended.ticket) &&
        ended.timing.ending == SPAN_DONE)
        ended.timing.ending = SPAN_CANCELLED;
    note_echo(book, received->peer, ended.echo);
    align(book, &ended.timing);
    if (received->peer != ROOT)
        ended.timing.transfer_seconds = transfer_seconds(book, received->peer, ended.echo);
    if (!ended.untraced)
        recorder_add(book->record, &ended.timing);
    return ended;
}

static void record_silence(logbook *book, int rank, span_ending ending)
{
    page *about = &book->pages[rank];
    span piece = span_unmeasured(PHASE_SILENT);
    piece.rank = (uint32_t)rank;
    piece.ending = ending;
    piece.start = about->silence_recorded_until;
    piece.end = context_now(book->context);
    recorder_add(book->record, &piece);
    about->silence_recorded_until = piece.end;
    about->silent = ending == SPAN_CONTINUES;
}

void logbook_note_silence(logbook *book, int rank, double since)
{
    page *about = &book->pages[rank];
    if (!about->silent)
        about->silent_since = about->silence_recorded_until = since;
    double recorded = about->silence_recorded_until - about->silent_since;
    if (context_now(book->context) - about->silence_recorded_until >=
        span_length_after(recorded, book->context->size))
        record_silence(book, rank, SPAN_CONTINUES);
}

void logbook_note_stall(logbook *book, double since)
{
    book->pages[ROOT].silence_recorded_until = since;
    record_silence(book, ROOT, SPAN_DONE);
}

void logbook_note_answer(logbook *book, int rank)
{
    if (book->pages[rank].silent)
        record_silence(book, rank, SPAN_DONE);
}

void logbook_close_page(logbook *book, int rank, bool passed_over, bool lost)
{
    page *about = &book->pages[rank];
    if (about->silent)
        record_silence(book, rank, SPAN_CANCELLED);
    about->facts.passed_over = passed_over;
    about->facts.lost = lost;
    record_facts(book, rank);
}

void logbook_release(logbook *book)
{
    for (int rank = 0; book->pages && rank < book->context->size; rank++) {
        buffer_release(&book->pages[rank].thread_ends);
        buffer_release(&book->pages[rank].beaten);
    }
    free(book->pages);
    *book = (logbook){0};
}
