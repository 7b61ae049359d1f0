/* What the root tells a rank about the shards that it will need, and what the rank reports back.
 * Both are plain data, which may be sent to another rank. */
#ifndef COVEY_BASE_LOCALITY_H
#define COVEY_BASE_LOCALITY_H

#include <stdbool.h>
#include <stdint.h>

enum { HINTED_SHARDS = 16, LENDERS_NAMED = 2 };

/* Ranks that should have a shard in memory, or be about to, the best first. */
typedef struct {
    uint32_t shard, count;
    int ranks[LENDERS_NAMED];
} shard_lenders;

/* A zeroed hint says nothing, which leaves a cache with plain LRU and no prefetch. */
typedef struct {
    uint32_t wanted[HINTED_SHARDS]; /* shards with queued work, the one needed soonest first */
    uint32_t wanted_count;
    uint32_t next; /* the shard that this rank turns to after the task's, if `has_next` */
    bool has_next;
    shard_lenders lenders; /* of the task's shard */
} shard_hint;

typedef struct {
    int64_t hits, misses; /* a shard that was prefetched, or is on its way, is a hit */
    int64_t bytes_read;   /* from files, by misses and by prefetches */
    int64_t from_peers;   /* misses that another rank served; not stored in a trace's spans */
} shard_traffic;

static inline void traffic_add(shard_traffic *total, shard_traffic part)
{
    total->hits += part.hits;
    total->misses += part.misses;
    total->bytes_read += part.bytes_read;
    total->from_peers += part.from_peers;
}

#endif
