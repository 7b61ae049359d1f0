#include "src/telemetry/analysis/baseline.h"

#include "src/base/arena.h"
#include "src/base/order.h"
#include "src/base/random.h"
#include "src/telemetry/analysis/statistics.h"
#include "src/telemetry/analysis/thresholds.h"

#include <stdlib.h>

/* The work of a rank that was slow overall counts this much towards a baseline. */
static const double SUSPECT_WEIGHT = 1.0 / 16;

static bookmark *slot_of(const pace_book *book, const account_key *key)
{
    const account *accounts = BUFFER_ITEMS(&book->accounts, account);
    uint64_t lane = (uint64_t)key->rank << 32 | key->thread;
    uint64_t kind = (uint64_t)key->family << 32 ^ (uint64_t)key->threads << 8 ^ key->phase;
    for (uint64_t probe = random_derive(lane, kind);; probe++) {
        bookmark *slot = &book->slots[probe & (book->slot_count - 1)];
        if (*slot == 0 || keys_are_equal(accounts[*slot - 1].key, *key))
            return slot;
    }
}

static bool grow_slots(pace_book *book)
{
    size_t slot_count = size_max(64, 4 * book->slot_count);
    bookmark *slots = slot_count <= UINT32_MAX ? calloc(slot_count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    free(book->slots);
    book->slots = slots;
    book->slot_count = slot_count;
    for (uint32_t i = 0; i < BUFFER_COUNT(&book->accounts, account); i++)
        *slot_of(book, &BUFFER_ITEMS(&book->accounts, account)[i].key) = i + 1;
    return true;
}

bookmark book_find(pace_book *book, account_key key)
{
    size_t count = BUFFER_COUNT(&book->accounts, account);
    if (2 * count >= book->slot_count && !grow_slots(book))
        return 0;
    bookmark *slot = slot_of(book, &key);
    if (*slot == 0) {
        account *opened = buffer_extend(&book->accounts, 1, sizeof *opened);
        if (!opened)
            return 0;
        *opened = (account){.key = key};
        *slot = (uint32_t)count + 1;
    }
    return *slot;
}

static int compare_kinds(const account_key *a, const account_key *b)
{
    int order = ORDER(a->phase, b->phase);
    order = order ? order : ORDER(a->family, b->family);
    return order ? order : ORDER(a->threads, b->threads);
}

int compare_account_keys(const void *a, const void *b)
{
    const account_key *first = a, *second = b;
    int order = compare_kinds(first, second);
    order = order ? order : ORDER(first->rank, second->rank);
    return order ? order : ORDER(first->thread, second->thread);
}

typedef struct {
    account_key key; /* a copy, which spares sorting a miss in the cache */
    account *kept;
} kind_entry;

typedef struct {
    kind_entry *order; /* of the accounts with work */
    size_t count;
    weighted *scratch;
    double *excess; /* for each rank, its seconds beyond SLOW_FACTOR times the baseline */
} comparison;

/* The quartile is weighted by work, so that a scrap of a cancelled task can't set it. */
static void compare_kind(comparison *self, const kind_entry *kind, size_t count)
{
    bool has_peers = false, has_healthy_rank = false;
    uint32_t first_rank = kind->key.rank;
    weighted *paces = self->scratch, *own_paces = self->scratch + count;
    for (size_t i = 0; i < count; i++) {
        const account *one = kind[i].kept;
        has_peers |= one->key.rank != first_rank;
        bool is_suspect = self->excess[one->key.rank] > 0;
        has_healthy_rank |= !is_suspect;
        float weight = (float)(one->work * (is_suspect ? SUSPECT_WEIGHT : 1));
        paces[i] = (weighted){(float)(one->seconds / one->work), weight};
        own_paces[i] = (weighted){(float)(one->own_seconds / one->work), weight};
    }
    bool comparable = has_peers && has_healthy_rank;
    float pace = comparable ? (float)fastest_quartile(paces, count) : 0;
    float own_pace = comparable ? (float)fastest_quartile(own_paces, count) : 0;
    for (size_t i = 0; i < count; i++) {
        kind[i].kept->pace = pace;
        kind[i].kept->own_pace = own_pace;
    }
}

static void compare_all(comparison *self)
{
    for (size_t first = 0, next = 0; first < self->count; first = next) {
        while (next < self->count &&
               compare_kinds(&self->order[first].key, &self->order[next].key) == 0)
            next++;
        compare_kind(self, &self->order[first], next - first);
    }
}

static void mark_suspects(comparison *self)
{
    for (size_t i = 0; i < self->count; i++) {
        const account *one = self->order[i].kept;
        if (one->pace > 0)
            self->excess[one->key.rank] += one->seconds - SLOW_FACTOR * one->pace * one->work;
    }
}

static void list_accounts(comparison *self, const pace_book *book)
{
    account *accounts = BUFFER_ITEMS(&book->accounts, account);
    for (size_t i = 0; i < BUFFER_COUNT(&book->accounts, account); i++)
        if (accounts[i].work > 0)
            self->order[self->count++] = (kind_entry){accounts[i].key, &accounts[i]};
}

/* Work that only slow ranks did would make them look healthy. A first comparison finds those ranks,
 * and a second leaves such work without a baseline, and lets the others set that of the rest. */
bool books_set_baselines(pace_book *const *books, size_t book_count, size_t ranks)
{
    arena memory = {0};
    size_t count = 0;
    for (size_t i = 0; i < book_count; i++)
        count += BUFFER_COUNT(&books[i]->accounts, account);
    comparison self = {.order = ARENA_ARRAY(&memory, kind_entry, count),
                       .scratch = ARENA_ARRAY(&memory, weighted, 2 * count),
                       .excess = ARENA_ARRAY(&memory, double, ranks)};
    bool allocated = !memory.failed;
    if (allocated) {
        for (size_t i = 0; i < book_count; i++)
            list_accounts(&self, books[i]);
        qsort(self.order, self.count, sizeof *self.order, compare_account_keys);
        compare_all(&self);
        mark_suspects(&self);
        compare_all(&self);
    }
    arena_release(&memory);
    return allocated;
}

void book_release(pace_book *book)
{
    buffer_release(&book->accounts);
    free(book->slots);
    *book = (pace_book){0};
}
