#include "src/profile/preload/sampler.h"

#include "src/base/random.h"

/* The first ALL_UP_TO messages to a peer are drawn, and message N with the chance ALL_UP_TO / N.
 * A job of many times FULL_RANKS samples as few of its pairs. So the trace grows with the logarithm
 * of the messages, and not with the ranks. */
enum { ALL_UP_TO = 64, FULL_RANKS = 1024, MOST_PEERS = 32, MOST_PENDING = 16 };

enum { RECEIVING = -1, UNDRAWN = -1, ANY_THREAD_AT_ONCE = 3 };

typedef struct {
    word request;
    sighting seen;
    int64_t watched; /* the time for which it was awaited during sends */
} pending_message;

static struct {
    board *shared;
    atomic_bool has_lost_count;
    uint64_t thinning;
    int64_t meetings;
    size_t peer_count, pending_count;
    int peers[MOST_PEERS];
    int64_t messages[MOST_PEERS][2]; /* sent and received */
    pending_message pending[MOST_PENDING];
} sampler;

static void publish(sighting seen)
{
    board *shared = sampler.shared;
    int64_t count = tally_read(&shared->sighting_count);
    seen.until = board_now(shared);
    shared->sightings[count % SIGHTING_ROOM] = seen;
    tally_set(&shared->sighting_count, count + 1);
}

void sampler_start(board *shared)
{
    sampler.shared = shared;
    sampler.thinning = (uint64_t)(shared->ranks - 1) / FULL_RANKS + 1;
    publish((sighting){.peer = NO_PEER, .number = sampler.meetings++});
}

void sampler_lose_count(void)
{
    atomic_store_explicit(&sampler.has_lost_count, true, memory_order_relaxed);
}

static bool is_drawn(int64_t number)
{
    random_stream draws = {(uint64_t)number};
    return random_uniform(&draws) * (double)number < ALL_UP_TO;
}

/* NULL for a peer whose messages are not counted. */
static int64_t *messages_with(int peer)
{
    for (size_t i = 0; i < sampler.peer_count; i++)
        if (sampler.peers[i] == peer)
            return sampler.messages[i];
    int own = sampler.shared->rank;
    if (sampler.peer_count == MOST_PEERS || peer == own ||
        random_derive((uint64_t)own + (uint64_t)peer, (uint64_t)(own ^ peer)) % sampler.thinning !=
            0)
        return NULL;
    sampler.peers[sampler.peer_count] = peer;
    return sampler.messages[sampler.peer_count++];
}

/* Counts the message whose peer is the argument at `position`. */
static sighting draw(const call_kind *kind, const word *arguments, size_t position, bool receives,
                     int64_t now)
{
    int rank = int_argument(arguments, position);
    int peer = binding_world_rank(arguments[kind->comm - 1], rank);
    if (receives || kind->role == ROLE_SEND)
        tally_set(&sampler.shared->peer, peer < 0 ? NO_PEER : peer);
    if (receives && rank == mpi.any_source)
        sampler_lose_count();
    int64_t *counts = peer < 0 || sampler.has_lost_count ? NULL : messages_with(peer);
    if (!counts || !is_drawn(counts[receives]++))
        return (sighting){.number = UNDRAWN};
    int64_t number = counts[receives] - 1;
    return (sighting){.from = now,
                      .number = number,
                      .bytes = receives ? RECEIVING : binding_bytes(kind, arguments),
                      .peer = peer,
                      .tag = int_argument(arguments, position + 1),
                      .stands_for = (double)sampler.thinning * fmax(1, (double)number / ALL_UP_TO)};
}

/* Unlike a test, this leaves the request for the program's own call to end. */
static bool is_complete(word request)
{
    int flag = 0;
    return INVOKE(mpi.request_get_status, request, (word)&flag, mpi.no_status) != 0 || flag;
}

static bool awaits_a_message(void)
{
    for (size_t i = 0; i < sampler.pending_count; i++)
        if (sampler.pending[i].seen.bytes == RECEIVING)
            return true;
    return false;
}

/* A message whose receive was started may arrive during a send, as in most exchanges of halos. We
 * may look at its request only if no other thread can have ended that. */
static int send_and_watch(const word *a, int64_t now)
{
    word send = 0;
    int outcome = INVOKE(mpi.isend, a[0], a[1], a[2], a[3], a[4], a[5], (word)&send);
    for (bool is_sent = outcome != 0; !is_sent;) {
        is_sent = is_complete(send);
        for (size_t i = 0; i < sampler.pending_count; i++) {
            pending_message *one = &sampler.pending[i];
            if (one->seen.bytes == RECEIVING && is_complete(one->request)) {
                one->seen.from = now - one->watched;
                publish(one->seen);
                *one = sampler.pending[--sampler.pending_count];
            }
        }
    }
    for (size_t i = 0; i < sampler.pending_count; i++)
        sampler.pending[i].watched += board_now(sampler.shared) - now;
    return outcome != 0 ? outcome : INVOKE(mpi.wait, (word)&send, mpi.no_status);
}

static int transfer(const call_kind *kind, mpi_function *real, const word *arguments, int64_t now)
{
    bool receives = kind->role == ROLE_RECEIVE || kind->role == ROLE_START_RECEIVE;
    sighting seen = draw(kind, arguments, kind->peer, receives, now);
    bool watches = kind == &call_kinds[CALL_Send] && awaits_a_message() &&
                   !sampler.has_lost_count && mpi.thread_level < ANY_THREAD_AT_ONCE;
    int outcome = watches ? send_and_watch(arguments, now) : call_with(real, arguments);
    if (seen.number == UNDRAWN || outcome != 0)
        return outcome;
    if (kind->role == ROLE_SEND || kind->role == ROLE_RECEIVE)
        publish(seen);
    else if (sampler.pending_count < MOST_PENDING)
        sampler.pending[sampler.pending_count++] =
            (pending_message){handle_at(pointer_argument(arguments, 7), 0), seen, 0};
    return outcome;
}

/* The call would also wait for a late receiver, so its halves are awaited one by one. */
static int exchange_in_halves(const word *a, sighting received)
{
    word receive = 0, send = 0;
    int outcome = INVOKE(mpi.irecv, a[5], a[6], a[7], a[8], a[9], a[10], (word)&receive);
    if (outcome == 0)
        outcome = INVOKE(mpi.isend, a[0], a[1], a[2], a[3], a[4], a[10], (word)&send);
    if (outcome != 0)
        return outcome;
    outcome = INVOKE(mpi.wait, (word)&receive, a[11]);
    publish(received);
    int sending = INVOKE(mpi.wait, (word)&send, mpi.no_status);
    return outcome != 0 ? outcome : sending;
}

static int exchange(const call_kind *kind, mpi_function *real, const word *arguments, int64_t now)
{
    sighting sent = draw(kind, arguments, kind->peer, false, now);
    sighting received = draw(kind, arguments, kind->comm - 2, true, now);
    if (sent.number != UNDRAWN)
        publish(sent);
    return received.number != UNDRAWN && kind->role == ROLE_EXCHANGE
               ? exchange_in_halves(arguments, received)
               : call_with(real, arguments);
}

static bool is_among(word request, const void *requests, int count)
{
    for (int i = 0; i < count; i++)
        if (handle_at(requests, (size_t)i) == request)
            return true;
    return false;
}

/* Most MPIs move a message only while both sides are in a call, so a side is ready when it begins
 * to wait. */
static void await_drawn(const void *requests, int count, int64_t now)
{
    pending_message awaited[MOST_PENDING];
    size_t left = 0, kept = 0;
    for (size_t i = 0; i < sampler.pending_count; i++) {
        pending_message *one = &sampler.pending[i];
        if (!is_among(one->request, requests, count)) {
            sampler.pending[kept++] = *one;
            continue;
        }
        one->seen.from = now - one->watched;
        if (one->seen.bytes == RECEIVING)
            awaited[left++] = *one;
        else
            publish(one->seen);
    }
    sampler.pending_count = kept;
    for (size_t i = 0; left > 0; i++) {
        pending_message *one = &awaited[i % left];
        if (is_complete(one->request)) {
            publish(one->seen);
            *one = awaited[--left];
        }
    }
}

static int meet(const call_kind *kind, mpi_function *real, const word *arguments, int64_t now)
{
    int outcome = call_with(real, arguments);
    bool is_of_all = handle_in(arguments[kind->comm - 1]) == mpi.world &&
                     (!kind->count || int_argument(arguments, kind->count) > 0);
    if (is_of_all && is_drawn(sampler.meetings++))
        publish((sighting){.from = now, .peer = NO_PEER, .number = sampler.meetings - 1});
    return outcome;
}

int sampler_call(const call_kind *kind, mpi_function *real, const word *arguments, int64_t now)
{
    if (kind->phase == PHASE_MPI_SETUP) /* its callbacks may end requests */
        sampler.pending_count = 0;
    switch (kind->role) {
    case ROLE_SEND:
    case ROLE_START_SEND:
    case ROLE_RECEIVE:
    case ROLE_START_RECEIVE:
        return transfer(kind, real, arguments, now);
    case ROLE_EXCHANGE:
    case ROLE_REPLACE:
        return exchange(kind, real, arguments, now);
    case ROLE_MEETING:
        return meet(kind, real, arguments, now);
    case ROLE_AWAIT_ONE:
        await_drawn(pointer_argument(arguments, 1), 1, now);
        break;
    case ROLE_AWAIT_ALL:
        await_drawn(pointer_argument(arguments, 2), int_argument(arguments, 1), now);
        break;
    case ROLE_UNCOUNTED:
        sampler_lose_count();
        sampler.pending_count = 0;
        break;
    case ROLE_MAY_COMPLETE:
        sampler.pending_count = 0;
        break;
    case ROLE_FREES_COMMUNICATOR:
        binding_forget_ranks();
        break;
    case ROLE_NONE:
        break;
    }
    return call_with(real, arguments);
}
