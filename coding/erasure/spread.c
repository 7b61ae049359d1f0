#include "coding/erasure/spread.h"

#include <string.h>

/* A holder that has answered nothing for this long is not waited for. */
static const double PATIENCE = 1.5, LOOK_SECONDS = 0.05;

/* A holder this many parts behind is not asked, or its copies for them would pile up. */
enum { LAGGING_BACKLOG = 2 };

spread_group spread_group_of(size_t rank, size_t ranks, size_t least, size_t tolerance)
{
    size_t groups = size_max(ranks / least, 1), group = ((rank + 1) * groups - 1) / ranks;
    size_t first = group * ranks / groups, size = (group + 1) * ranks / groups - first;
    size_t plain = size_min(size - tolerance, SPREAD_PLAIN_LIMIT);
    return (spread_group){first, size, plain, size_min(tolerance, ERASURE_PIECE_LIMIT - plain)};
}

static erasure_code code_of(spread_group group, spread_part part)
{
    return (erasure_code){group.plain, group.parity, spread_piece_bytes(group, part.size)};
}

/* Successive parts go round the group, a rank further at each lap, so parity is shared out too. */
static size_t holder_of(spread_group group, spread_part part, size_t piece)
{
    size_t start = part.number * (group.plain + group.parity);
    return group.first_rank + (start + start / group.ranks + piece) % group.ranks;
}

/* Bytes of the part from `first` on, and zeros beyond its end. */
static covey_status read_padded(const spread_store *store, spread_part part, size_t first,
                                size_t size, uint8_t *room, covey_error *error)
{
    size_t present = size_min(size, part.size - size_min(first, part.size));
    memset(room + first + present, 0, size - present);
    return file_read(store->source, part.offset + first, room + first, present, error);
}

covey_status spread_hold(const spread_store *store, spread_part part, void *room,
                         covey_error *error)
{
    erasure_code code = code_of(store->group, part);
    size_t piece = 0, size = code.piece_bytes;
    while (holder_of(store->group, part, piece) != store->rank)
        if (++piece == code.plain + code.parity)
            return COVEY_OK;
    bool is_plain = piece < code.plain;
    TRY(read_padded(store, part, is_plain ? piece * size : 0, is_plain ? size : code.plain * size,
                    room, error));
    buffer kept = {0};
    uint8_t *encoded = buffer_extend(&kept, size, 1);
    if (encoded)
        erasure_encode(code, room, piece, encoded);
    return depot_put(store->own, (depot_key){part.number, 0}, &kept, error);
}

static size_t piece_count(const spread_store *store)
{
    return store->group.plain + store->group.parity;
}

static void spare_laggards(const spread_store *store, const spread_request *request, bool *spared)
{
    for (size_t left = store->group.parity; left > 0; left--) {
        size_t worst = 0, most = 0;
        for (size_t piece = 0; piece < piece_count(store); piece++) {
            size_t backlog =
                spared[piece] ? 0 : depot_backlog(store->own, request->pieces[piece].rank);
            worst = backlog > most ? piece : worst;
            most = size_max(most, backlog);
        }
        if (most < LAGGING_BACKLOG)
            return;
        spared[worst] = true;
    }
}

covey_status spread_ask(const spread_store *store, spread_part part, spread_request *request,
                        covey_error *error)
{
    request->part = part;
    for (size_t piece = 0; piece < piece_count(store); piece++)
        request->pieces[piece] = (depot_fetch){.rank = (int)holder_of(store->group, part, piece),
                                               .key = {part.number, 0}};
    bool spared[ERASURE_PIECE_LIMIT] = {0};
    spare_laggards(store, request, spared);
    for (size_t piece = 0; piece < piece_count(store); piece++)
        if (!spared[piece])
            TRY(depot_ask(store->own, &request->pieces[piece], error));
    return COVEY_OK;
}

static bool can_expect_enough(const spread_store *store, const spread_request *request)
{
    size_t expected = 0;
    for (const depot_fetch *piece = request->pieces; piece < request->pieces + piece_count(store);
         piece++)
        expected +=
            piece->state == FETCH_ARRIVED ||
            (piece->state == FETCH_AWAITED && depot_silence(store->own, piece->rank) < PATIENCE);
    return expected >= store->group.plain;
}

/* It takes all that have come, since plain pieces need no decoding. */
static bool await_enough(const spread_store *store, spread_request *request)
{
    for (size_t arrived = 0;;) {
        bool waits = arrived < store->group.plain && can_expect_enough(store, request);
        depot_fetch *answered = depot_await(store->own, request->pieces, piece_count(store),
                                            waits ? LOOK_SECONDS : 0, NULL);
        if (!answered && !waits)
            return arrived >= store->group.plain;
        arrived += answered && answered->state == FETCH_ARRIVED;
    }
}

covey_status spread_gather(spread_store *store, spread_request *request, void *room,
                           covey_error *error)
{
    if (!await_enough(store, request)) {
        atomic_fetch_add(&store->reread_parts, 1);
        return read_padded(store, request->part, 0, request->part.size, room, error);
    }
    uint8_t *pieces[ERASURE_PIECE_LIMIT] = {0};
    for (size_t piece = 0; piece < piece_count(store); piece++)
        if (request->pieces[piece].state == FETCH_ARRIVED)
            pieces[piece] = request->pieces[piece].item.data;
    atomic_fetch_add(&store->decoded_pieces,
                     erasure_decode(code_of(store->group, request->part), pieces, room));
    return COVEY_OK;
}

void spread_withdraw(const spread_store *store, spread_request *request)
{
    depot_withdraw(store->own, request->pieces, piece_count(store));
}
