#include "predictor/schedule/placement.h"

#include "predictor/schedule/holders.h"
#include "src/base/random.h"
#include "src/base/sizes.h"

#include <math.h>
#include <string.h>

/* A rank's and its node's shards, with one more, fit in a hint. */
enum { REMEMBERED = (HINTED_SHARDS - 1) / 2 };

#define NO_SHARD UINT32_MAX

typedef struct {
    uint32_t shards[REMEMBERED]; /* the latest first */
    size_t count;
} recent_shards;

typedef struct {
    size_t longest, waiting_count;
    double waiting_work, started_work;
    size_t threads;  /* of the answering ranks whose latest task was on it */
    size_t reserved; /* threads of the nodes that turn to it next */
} shard_entry;

typedef struct {
    const char *name;
    recent_shards recent;
    size_t threads;
    uint32_t next; /* or NO_SHARD */
    size_t reserved_threads;
} node_entry;

typedef struct {
    node_entry *node;
    recent_shards recent;
    size_t slots;
    bool silent;
} seat;

struct placement {
    const task_estimate *tasks;
    const ranking *waiting;
    size_t *shorter; /* by position */
    size_t shard_count, rank_count;
    shard_entry *shards;
    seat *ranks;
    holders *held;
    node_entry *named_nodes;   /* a hash table, at most half full */
    node_entry *unnamed_nodes; /* by rank */

    /* A heap of the shards with waiting tasks, by need. Keys are corrected as they surface. */
    ranked *needy;
    size_t needy_count;
};

placement *placement_create(const schedule_rules *rules, const ranking *waiting,
                            pace_estimator *paces, arena *memory)
{
    size_t shards = 1;
    for (size_t task = 0; task < rules->task_count; task++)
        shards = size_max(shards, rules->tasks[task].shard + 1);
    placement fresh = {.tasks = rules->tasks,
                       .waiting = waiting,
                       .shorter = ARENA_ARRAY(memory, size_t, rules->task_count),
                       .shard_count = shards,
                       .rank_count = rules->ranks,
                       .shards = ARENA_ARRAY(memory, shard_entry, shards),
                       .ranks = ARENA_ARRAY(memory, seat, rules->ranks),
                       .held = holders_create(shards, rules->ranks, paces, memory),
                       .named_nodes = ARENA_ARRAY(memory, node_entry, 2 * rules->ranks),
                       .unnamed_nodes = ARENA_ARRAY(memory, node_entry, rules->ranks),
                       .needy = ARENA_ARRAY(memory, ranked, shards)};
    return arena_copy(memory, &fresh, 1, sizeof fresh);
}

static node_entry *node_named(placement *self, const char *name)
{
    uint64_t hash = 0;
    for (const char *letter = name; *letter; letter++)
        hash = random_derive(hash, (unsigned char)*letter);
    size_t size = 2 * self->rank_count, place = hash % size;
    while (self->named_nodes[place].name && strcmp(self->named_nodes[place].name, name) != 0)
        place = (place + 1) % size;
    self->named_nodes[place].name = name;
    return &self->named_nodes[place];
}

static void admit(placement *self, const pool_news *news)
{
    node_entry *node = news->node ? node_named(self, news->node) : &self->unnamed_nodes[news->rank];
    if (node->threads == 0)
        node->next = NO_SHARD;
    node->threads += news->slots;
    self->ranks[news->rank] = (seat){.node = node, .slots = news->slots};
}

static void leave_shard(placement *self, const seat *rank)
{
    if (rank->recent.count > 0 && !rank->silent)
        self->shards[rank->recent.shards[0]].threads -= rank->slots;
}

static void attend_shard(placement *self, const seat *rank)
{
    if (rank->recent.count > 0 && !rank->silent)
        self->shards[rank->recent.shards[0]].threads += rank->slots;
}

void placement_hear(placement *self, const pool_news *news)
{
    if (news->kind == NEWS_PROGRESS || news->kind == NEWS_FINISHED)
        return;
    holders_hear(self->held, news);
    seat *rank = &self->ranks[news->rank];
    leave_shard(self, rank);
    if (news->kind == NEWS_JOINED)
        admit(self, news);
    rank->silent = news->kind == NEWS_SILENT;
    attend_shard(self, rank);
}

static double need_of(const placement *self, size_t shard)
{
    const shard_entry *entry = &self->shards[shard];
    return entry->waiting_work / (double)(1 + entry->threads + entry->reserved);
}

static bool is_needier(ranked shard, ranked other)
{
    return shard.key != other.key ? shard.key > other.key : shard.item < other.item;
}

static void sift_down(placement *self, size_t hole)
{
    ranked *heap = self->needy, sinking = heap[hole];
    for (size_t child; (child = 2 * hole + 1) < self->needy_count; hole = child) {
        child += child + 1 < self->needy_count && is_needier(heap[child + 1], heap[child]);
        if (!is_needier(heap[child], sinking))
            break;
        heap[hole] = heap[child];
    }
    heap[hole] = sinking;
}

static uint32_t neediest_shard(placement *self)
{
    for (ranked *top = self->needy; self->needy_count > 0; sift_down(self, 0)) {
        if (self->shards[top->item].waiting_count == 0)
            *top = self->needy[--self->needy_count];
        else if (need_of(self, top->item) < top->key)
            top->key = need_of(self, top->item);
        else
            return (uint32_t)top->item;
    }
    return NO_SHARD;
}

void placement_survey(placement *self)
{
    for (shard_entry *entry = self->shards; entry < self->shards + self->shard_count; entry++) {
        entry->longest = NO_POSITION;
        entry->waiting_count = 0;
        entry->waiting_work = 0;
    }
    for (size_t position = 0; position < self->waiting->end; position++) {
        ranked task = self->waiting->items[position];
        shard_entry *entry = &self->shards[self->tasks[task.item].shard];
        self->shorter[position] = entry->longest;
        entry->longest = position;
        entry->waiting_count++;
        entry->waiting_work += task.key;
    }
    self->needy_count = 0;
    for (size_t shard = 0; shard < self->shard_count; shard++)
        if (self->shards[shard].waiting_count > 0)
            self->needy[self->needy_count++] = (ranked){need_of(self, shard), shard};
    for (size_t parent = self->needy_count / 2; parent-- > 0;)
        sift_down(self, parent);
}

static void remember(recent_shards *recent, uint32_t shard)
{
    size_t place = 0;
    while (place < recent->count && recent->shards[place] != shard)
        place++;
    recent->count = size_clamp(place + 1, recent->count, REMEMBERED);
    memmove(recent->shards + 1, recent->shards, size_min(place, REMEMBERED - 1) * sizeof shard);
    recent->shards[0] = shard;
}

static void reserve(placement *self, node_entry *node, uint32_t shard)
{
    if (node->next != NO_SHARD)
        self->shards[node->next].reserved -= node->reserved_threads;
    node->next = shard;
    node->reserved_threads = node->threads;
    if (shard != NO_SHARD)
        self->shards[shard].reserved += node->reserved_threads;
}

void placement_start(placement *self, size_t task, int rank, double work)
{
    uint32_t shard = (uint32_t)self->tasks[task].shard;
    seat *given = &self->ranks[rank];
    leave_shard(self, given);
    remember(&given->recent, shard);
    attend_shard(self, given);
    remember(&given->node->recent, shard);
    if (given->node->next == shard)
        reserve(self, given->node, NO_SHARD);

    shard_entry *entry = &self->shards[shard];
    entry->waiting_count -= work > 0;
    entry->waiting_work -= work;
    entry->started_work += work;
}

static void offer(const placement *self, shard_choices *choices, uint32_t shard)
{
    if (shard == NO_SHARD || self->shards[shard].waiting_count == 0)
        return;
    for (size_t i = 0; i < choices->count; i++)
        if (choices->shards[i] == shard)
            return;
    choices->shards[choices->count++] = shard;
}

static shard_choices nearby_shards(const placement *self, const seat *rank)
{
    shard_choices choices = {0};
    for (size_t i = 0; i < rank->recent.count; i++)
        offer(self, &choices, rank->recent.shards[i]);
    for (size_t i = 0; i < rank->node->recent.count; i++)
        offer(self, &choices, rank->node->recent.shards[i]);
    offer(self, &choices, rank->node->next);
    return choices;
}

shard_choices placement_choices(placement *self, int rank)
{
    shard_choices choices = nearby_shards(self, &self->ranks[rank]);
    offer(self, &choices, neediest_shard(self));
    return choices;
}

size_t placement_longest(placement *self, size_t shard)
{
    size_t *longest = &self->shards[shard].longest;
    while (*longest != NO_POSITION && self->waiting->items[*longest].item == TAKEN)
        *longest = self->shorter[*longest];
    return *longest;
}

size_t placement_shorter(const placement *self, size_t position)
{
    return self->shorter[position];
}

double placement_backlog(const placement *self, size_t shard)
{
    const shard_entry *entry = &self->shards[shard];
    return entry->threads > 0 ? entry->waiting_work / (double)entry->threads : INFINITY;
}

static bool has_other_than(const shard_choices *choices, uint32_t shard)
{
    return choices->count > 1 || (choices->count == 1 && choices->shards[0] != shard);
}

/* A shard that another node has turned to may be used up before this one gets there. */
static void reserve_unclaimed_shard(placement *self, node_entry *node)
{
    uint32_t shard = neediest_shard(self);
    if (shard != NO_SHARD && self->shards[shard].threads + self->shards[shard].reserved == 0)
        reserve(self, node, shard);
}

static bool plan_prefetch(placement *self, uint32_t shard, int rank)
{
    shard_lenders lenders = holders_near(self->held, shard, rank);
    if (lenders.count == 0)
        holders_add(self->held, rank, lenders);
    return lenders.count == 0;
}

/* The next shard is named once half of the present one's work has started: early enough to hide
 * its load, and late enough that the other nodes have all had their pick. */
shard_hint placement_hint(placement *self, int rank)
{
    const seat *given = &self->ranks[rank];
    uint32_t present = given->recent.shards[0];
    bool half_done = self->shards[present].started_work >= self->shards[present].waiting_work;
    shard_choices wanted = nearby_shards(self, given);
    if (half_done && !has_other_than(&wanted, present)) {
        reserve_unclaimed_shard(self, given->node);
        wanted = nearby_shards(self, given);
    }
    shard_hint hint = {.wanted_count = (uint32_t)wanted.count,
                       .lenders = holders_near(self->held, present, rank)};
    memcpy(hint.wanted, wanted.shards, sizeof hint.wanted);
    holders_add(self->held, rank, hint.lenders);
    if (half_done && has_other_than(&wanted, present)) {
        hint.next = wanted.shards[wanted.shards[0] == present];
        hint.has_next = plan_prefetch(self, hint.next, rank);
    }
    return hint;
}
