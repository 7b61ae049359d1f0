/* Parts of a file that the ranks hold between them, and that any of them can gather.
 *
 * Neighbouring ranks form groups, each of which holds everything, so that what a rank serves
 * doesn't grow with the job. Each part is a code word, whose pieces are in the depots of some of a
 * group's ranks. The first pieces to arrive suffice. If too many holders are stuck, the file is
 * read. */
#ifndef COVEY_ERASURE_SPREAD_H
#define COVEY_ERASURE_SPREAD_H

#include "coding/erasure/erasure_code.h"
#include "src/base/files.h"
#include "src/runtime/depot.h"

/* More pieces would save little memory, and cost messages. */
enum { SPREAD_PLAIN_LIMIT = 16 };

typedef struct {
    size_t first_rank, ranks;
    size_t plain, parity; /* pieces of each part */
} spread_group;

/* The group of `rank`, when groups have at least `least` ranks, which is more than `tolerance`. */
spread_group spread_group_of(size_t rank, size_t ranks, size_t least, size_t tolerance);

/* Of a part of `size` bytes. */
static inline size_t spread_piece_bytes(spread_group group, size_t size)
{
    return divide_up(size, group.plain);
}

/* Parts are numbered from 0, which is their series in the depot too. */
typedef struct {
    uint64_t number, offset, size;
} spread_part;

/* Set all but the counts. Safe from several threads. */
typedef struct {
    depot *own;
    size_t rank;
    spread_group group;
    const file *source;
    atomic_size_t decoded_pieces, reread_parts;
} spread_store;

/* Room for a whole part, with the padding of its last piece. */
static inline size_t spread_room_bytes(spread_group group, size_t size)
{
    return group.plain * spread_piece_bytes(group, size);
}

/* Keeps this rank's piece of the part, if it has one. It works in such room. */
covey_status spread_hold(const spread_store *store, spread_part part, void *room,
                         covey_error *error);

/* A part on its way. Call spread_withdraw() afterwards, on failure too. */
typedef struct {
    spread_part part;
    depot_fetch pieces[ERASURE_PIECE_LIMIT];
} spread_request;

covey_status spread_ask(const spread_store *store, spread_part part, spread_request *request,
                        covey_error *error);

/* For a task. It waits for a bounded time. */
covey_status spread_gather(spread_store *store, spread_request *request, void *room,
                           covey_error *error);

void spread_withdraw(const spread_store *store, spread_request *request);

#endif
