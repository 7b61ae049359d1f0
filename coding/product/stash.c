#include "coding/product/stash.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

typedef struct entry {
    LIST_ENTRY(entry) link;
    stash_key key;
    size_t size, borrowers;
    bool made, keep;
    max_align_t item[];
} entry;

struct stash {
    pthread_mutex_t lock;
    pthread_cond_t settled;
    LIST_HEAD(, entry) entries;
    size_t room;
};

stash *stash_create(size_t budget)
{
    stash *store = malloc(sizeof *store);
    if (store)
        *store = (stash){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, {NULL}, budget};
    return store;
}

static void drop(stash *store, entry *held)
{
    LIST_REMOVE(held, link);
    store->room += held->keep ? held->size : 0;
    free(held);
}

static entry *find(const stash *store, const stash_key *key)
{
    entry *held = LIST_FIRST(&store->entries);
    while (held && memcmp(&held->key, key, sizeof *key) != 0)
        held = LIST_NEXT(held, link);
    return held;
}

static void drop_generations_before(stash *store, size_t generation)
{
    for (entry *held = LIST_FIRST(&store->entries), *next; held; held = next) {
        next = LIST_NEXT(held, link);
        if (held->borrowers == 0 && held->key.generation > 0 && held->key.generation < generation)
            drop(store, held);
    }
}

/* Panels sweep over the items in cycles, so when the budget is spent it is best to keep the items
 * that are here: evicting the oldest would evict each just before its next use. */
static entry *add(stash *store, const stash_request *request)
{
    drop_generations_before(store, request->key.generation);
    entry *held = malloc(sizeof *held + request->size);
    if (!held)
        return NULL;
    *held = (entry){.key = request->key,
                    .size = request->size,
                    .keep = request->keep && request->size <= store->room};
    store->room -= held->keep ? held->size : 0;
    LIST_INSERT_HEAD(&store->entries, held, link);
    return held;
}

static covey_status make(stash *store, entry *held, const stash_request *request,
                         covey_error *error)
{
    pthread_mutex_unlock(&store->lock);
    covey_status status = request->make(request->user, held->item, error);
    pthread_mutex_lock(&store->lock);
    held->made = true;
    pthread_cond_broadcast(&store->settled);
    return status;
}

static covey_status borrow(stash *store, const stash_request *request, void **item,
                           covey_error *error)
{
    entry *held;
    while ((held = find(store, &request->key)) && !held->made)
        pthread_cond_wait(&store->settled, &store->lock);
    if (!held && !(held = add(store, request)))
        return NO_MEMORY(error);
    held->borrowers++;
    covey_status status = held->made ? COVEY_OK : make(store, held, request, error);
    if (status == COVEY_OK)
        *item = held->item;
    else
        drop(store, held);
    return status;
}

covey_status stash_borrow(stash *store, const stash_request *request, void **item,
                          covey_error *error)
{
    pthread_mutex_lock(&store->lock);
    covey_status status = borrow(store, request, item, error);
    pthread_mutex_unlock(&store->lock);
    return status;
}

void stash_return(stash *store, const void *item)
{
    if (!item)
        return;
    pthread_mutex_lock(&store->lock);
    entry *held = LIST_FIRST(&store->entries);
    while (held->item != item)
        held = LIST_NEXT(held, link);
    if (--held->borrowers == 0 && !held->keep)
        drop(store, held);
    pthread_mutex_unlock(&store->lock);
}

void stash_free(stash *store)
{
    if (!store)
        return;
    for (entry *held = LIST_FIRST(&store->entries), *next; held; held = next) {
        next = LIST_NEXT(held, link);
        free(held);
    }
    pthread_cond_destroy(&store->settled);
    pthread_mutex_destroy(&store->lock);
    free(store);
}
