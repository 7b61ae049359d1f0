#include "predictor/schedule/holders.h"

#include "src/base/sizes.h"

#include <string.h>

/* Of each shard, the latest. This bounds the root's work for a task. */
enum { MOST_HOLDERS = 32 };

#define SAME_NODE SIZE_MAX

typedef struct {
    int rank;
    uint32_t turn; /* the loans that are over before it is free, so that lenders form a tree */
    bool maps_file;
} holder;

typedef struct {
    const char *node, *path;
} address;

struct holders {
    pace_estimator *paces;
    address *ranks;
    size_t room, *counts;
    holder *lists; /* by shard, each with `room` places, the earliest first */
};

holders *holders_create(size_t shards, size_t ranks, pace_estimator *paces, arena *memory)
{
    size_t room = size_min(ranks, MOST_HOLDERS);
    holders made = {.paces = paces,
                    .ranks = ARENA_ARRAY(memory, address, ranks),
                    .room = room,
                    .counts = ARENA_ARRAY(memory, size_t, shards),
                    .lists = ARENA_ARRAY(memory, holder, size_product(shards, room))};
    return arena_copy(memory, &made, 1, sizeof made);
}

void holders_hear(holders *self, const pool_news *news)
{
    if (news->kind == NEWS_JOINED)
        self->ranks[news->rank] = (address){news->node, news->path ? news->path : ""};
}

/* The switches that the two have in common, or SAME_NODE. */
static size_t nearness(address one, address other)
{
    if (one.node && other.node && strcmp(one.node, other.node) == 0)
        return SAME_NODE;
    size_t switches = 0;
    for (size_t i = 0; one.path[i] && one.path[i] == other.path[i]; i++)
        switches += one.path[i] == '/';
    return switches;
}

/* The count if it is not among them. */
static size_t position_of(const holders *self, size_t shard, int rank)
{
    size_t position = 0;
    while (position < self->counts[shard] &&
           self->lists[shard * self->room + position].rank != rank)
        position++;
    return position;
}

static bool is_prompt(const holders *self, int rank)
{
    return pace_of(self->paces, rank, 0, 0) == PACE_PROMPT;
}

typedef struct {
    const holder *at;
    size_t nearness;
} candidate;

static bool is_better(candidate one, candidate other)
{
    if (!other.at || one.nearness != other.nearness)
        return !other.at || one.nearness > other.nearness;
    return one.at->turn < other.at->turn;
}

/* Keeps the best first, and drops the worst. */
static void consider(candidate best[LENDERS_NAMED], candidate next)
{
    for (size_t i = 0; next.at && i < LENDERS_NAMED; i++)
        if (is_better(next, best[i])) {
            candidate displaced = best[i];
            best[i] = next;
            next = displaced;
        }
}

shard_lenders holders_near(const holders *self, size_t shard, int rank)
{
    shard_lenders found = {.shard = (uint32_t)shard};
    const holder *list = &self->lists[shard * self->room];
    candidate best[LENDERS_NAMED] = {{0}};
    for (size_t i = 0, own = position_of(self, shard, rank); i < own; i++) {
        candidate next = {&list[i], nearness(self->ranks[rank], self->ranks[list[i].rank])};
        if (next.nearness == SAME_NODE && list[i].maps_file)
            return found;
        if (is_prompt(self, list[i].rank))
            consider(best, next);
    }
    for (; found.count < LENDERS_NAMED && best[found.count].at; found.count++)
        found.ranks[found.count] = best[found.count].at->rank;
    return found;
}

void holders_add(holders *self, int rank, shard_lenders from)
{
    holder *list = &self->lists[from.shard * self->room];
    size_t *count = &self->counts[from.shard];
    if (position_of(self, from.shard, rank) < *count)
        return;
    holder added = {.rank = rank, .maps_file = from.count == 0};
    if (from.count > 0)
        added.turn = ++list[position_of(self, from.shard, from.ranks[0])].turn;
    if (*count == self->room)
        memmove(list, list + 1, --*count * sizeof *list);
    list[(*count)++] = added;
}
