#include "src/train/shard_loan.h"

#include <math.h>
#include <string.h>

enum { PIECE_BYTES = 1 << 20 };

/* A lender has this long for its answers, and for each piece the time that a poor network takes. */
static const double PATIENCE = 0.3, LEAST_BYTES_PER_SECOND = 50e6;

/* The lender's own task may be just behind ours, and its load may stall for a moment. */
static const double ABSENT_SECONDS = 0.05, STALLED_SECONDS = 1.5;
static const double LONGEST_PAUSE = 0.01;

/* Ends an answer, after the piece if the shard is present. */
typedef struct {
    uint64_t presence, progress;
} answer_trailer;

typedef struct {
    uint8_t *bytes;
    size_t size; /* 0 past the last */
} piece;

static piece piece_of(shard_windows held, size_t index)
{
    for (const file_window *window = held.windows; window < held.windows + held.count; window++) {
        size_t size = window_size(window), count = divide_up(size, PIECE_BYTES);
        if (index < count)
            return (piece){(uint8_t *)window->bytes + index * PIECE_BYTES,
                           size_min(size - index * PIECE_BYTES, PIECE_BYTES)};
        index -= count;
    }
    return (piece){0};
}

void loan_answer(shard_cache *cache, shard_windows (*windows_of)(const void *content),
                 depot_key key, buffer *answer)
{
    shard_sighting seen = shard_cache_look(cache, key.series);
    if (seen.presence == SHARD_PRESENT) {
        piece wanted = piece_of(windows_of(seen.content), key.index);
        buffer_put(answer, wanted.bytes, wanted.size, 1);
        shard_cache_unpin(cache, key.series);
    }
    buffer_put(answer, &(answer_trailer){seen.presence, seen.progress}, 1, sizeof(answer_trailer));
}

typedef struct {
    depot *peers;
    const shard_request *request;
    int lender;
    double patience; /* that is left */

    double started, last_moved;
    uint64_t progress; /* the lender's */
} loan;

/* False without an answer in time. A piece that comes is copied to its place. */
static bool ask(loan *self, size_t index, piece wanted, answer_trailer *answer)
{
    depot_fetch fetch = {.rank = self->lender, .key = {self->request->shard, index}};
    double asked = clock_now(), allowed = self->patience + PIECE_BYTES / LEAST_BYTES_PER_SECOND;
    bool arrived = depot_ask(self->peers, &fetch, NULL) == COVEY_OK &&
                   depot_await(self->peers, &fetch, 1, allowed, self->request->control) &&
                   fetch.state == FETCH_ARRIVED && fetch.item.size >= sizeof *answer;
    if (arrived) {
        size_t size = fetch.item.size - sizeof *answer;
        memcpy(answer, fetch.item.data + size, sizeof *answer);
        arrived = size == (answer->presence == SHARD_PRESENT ? wanted.size : 0);
        memcpy(wanted.bytes, fetch.item.data, arrived ? size : 0);
    }
    self->patience = fmin(allowed - (clock_now() - asked), PATIENCE);
    depot_withdraw(self->peers, &fetch, 1);
    return arrived;
}

/* The lender's progress is passed on, for those who wait for this rank in their turn. */
static bool is_worth_waiting(loan *self, answer_trailer answer)
{
    double now = clock_now();
    if (answer.presence == SHARD_ABSENT)
        return self->request->is_announced && now - self->started < ABSENT_SECONDS;
    if (answer.progress != self->progress)
        self->last_moved = now;
    self->progress = answer.progress;
    if (answer.progress > *self->request->progress)
        *self->request->progress = answer.progress;
    return now - self->last_moved < STALLED_SECONDS;
}

/* Goes on from `*next`, and leaves it at the first piece that did not come. */
static void take_pieces(loan *self, shard_windows into, size_t *next)
{
    answer_trailer answer;
    for (piece wanted; (wanted = piece_of(into, *next)).size > 0;) {
        if (!ask(self, *next, wanted, &answer))
            return;
        if (answer.presence == SHARD_PRESENT) {
            ++*next;
            ++*self->request->progress;
        } else if (is_worth_waiting(self, answer)) {
            clock_sleep(fmin((clock_now() - self->started) / 4, LONGEST_PAUSE));
        } else {
            return;
        }
    }
}

bool loan_take(depot *peers, const shard_request *request, shard_windows into)
{
    const shard_lenders *lenders = &request->control->hint.lenders;
    size_t next = 0;
    for (size_t i = 0; i < lenders->count; i++) {
        double now = clock_now();
        loan self = {peers, request, lenders->ranks[i], PATIENCE, now, now, 0};
        if (depot_silence(peers, self.lender) < PATIENCE)
            take_pieces(&self, into, &next);
    }
    return piece_of(into, next).size == 0;
}
