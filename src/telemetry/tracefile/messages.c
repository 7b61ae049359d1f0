#include "src/telemetry/tracefile/messages.h"

#include "src/base/order.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    uint32_t receiver, sender;
    int64_t number, bytes;
    double ready, done;
    float stands_for, waited; /* for the sender, once it is joined */
    int32_t tag;
} message_half;

typedef struct {
    int64_t number;
    double entered, left;
} meeting;

static int compare_meetings(const void *a, const void *b)
{
    return ORDER(((const meeting *)a)->number, ((const meeting *)b)->number);
}

void messages_begin_rank(message_book *book)
{
    book->least_lead = -INFINITY;
    book->most_lead = INFINITY;
}

static void add_meeting(message_book *book, const span *half)
{
    meeting own = {half->task, half->start, half->end};
    if (book->meetings.size == 0 || book->first_rank == half->rank) {
        book->first_rank = half->rank;
        book->least_lead = book->most_lead = 0;
        buffer_put(&book->meetings, &own, 1, sizeof own);
        return;
    }
    const meeting *first =
        bsearch(&own, book->meetings.data, BUFFER_COUNT(&book->meetings, meeting), sizeof own,
                compare_meetings);
    if (!first)
        return;
    /* Clocks drift, so a later meeting may contradict the earlier ones. */
    book->least_lead = fmin(fmax(book->least_lead, own.entered - first->left), book->most_lead);
    book->most_lead = fmax(fmin(book->most_lead, own.left - first->entered), book->least_lead);
}

void messages_add(message_book *book, const span *half)
{
    if (half->family == ALL_RANKS) {
        add_meeting(book, half);
        return;
    }
    bool receives = half->bytes < 0;
    message_half added = {.receiver = receives ? half->rank : half->family,
                          .sender = receives ? half->family : half->rank,
                          .number = half->task,
                          .bytes = half->bytes,
                          .ready = half->start,
                          .done = half->end,
                          .stands_for = (float)half->work,
                          .tag = (int32_t)half->steps};
    buffer_put(&book->halves, &added, 1, sizeof added);
}

double messages_clock_lead(const message_book *book, double *uncertainty)
{
    double lead = fmin(fmax(0, book->least_lead), book->most_lead);
    double furthest = fmax(lead - book->least_lead, book->most_lead - lead);
    *uncertainty = isfinite(furthest) ? furthest : NAN;
    return lead;
}

/* The receiving half of a message comes just before the sending one. */
static int compare_halves(const void *a, const void *b)
{
    const message_half *x = a, *y = b;
    if (x->receiver != y->receiver || x->sender != y->sender)
        return x->receiver != y->receiver ? ORDER(x->receiver, y->receiver)
                                          : ORDER(x->sender, y->sender);
    return x->number != y->number ? ORDER(x->number, y->number) : ORDER(x->bytes, y->bytes);
}

/* Messages with different tags may be received in another order than they were sent. */
static bool belong_together(const message_half *received, const message_half *sent)
{
    return received->receiver == sent->receiver && received->sender == sent->sender &&
           received->number == sent->number && received->bytes < 0 && sent->bytes >= 0 &&
           (received->tag == sent->tag || received->tag < 0);
}

size_t messages_join(message_book *book, const double *corrections, size_t ranks)
{
    message_half *halves = BUFFER_ITEMS(&book->halves, message_half);
    size_t count = BUFFER_COUNT(&book->halves, message_half), joined = 0;
    if (count > 0)
        qsort(halves, count, sizeof *halves, compare_halves);
    for (size_t i = 0; i + 1 < count; i++) {
        message_half whole = halves[i], sent = halves[i + 1];
        if (!belong_together(&whole, &sent) || whole.receiver >= ranks || whole.sender >= ranks)
            continue;
        double awaited = whole.ready + corrections[whole.receiver];
        whole.done = fmax(whole.done + corrections[whole.receiver], 0);
        whole.ready = fmax(awaited, sent.ready + corrections[whole.sender]);
        whole.waited = (float)(whole.ready - awaited);
        whole.bytes = sent.bytes;
        if (whole.done > whole.ready)
            halves[joined++] = whole;
    }
    book->halves.size = joined * sizeof *halves;
    return joined;
}

span messages_span(const message_book *book, size_t index)
{
    const message_half *whole = &BUFFER_ITEMS(&book->halves, message_half)[index];
    span timed = span_unmeasured(PHASE_MESSAGE);
    timed.rank = whole->receiver;
    timed.family = whole->sender;
    timed.start = timed.end = whole->done;
    timed.work = whole->stands_for;
    timed.bytes = whole->bytes;
    timed.wait_seconds = whole->waited;
    timed.transfer_seconds = whole->done - whole->ready;
    return timed;
}

void messages_release(message_book *book)
{
    buffer_release(&book->halves);
    buffer_release(&book->meetings);
}
