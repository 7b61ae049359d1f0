/* The shards that a rank holds, within a capacity in bytes. Safe from several threads.
 *
 * The latest task's hint decides what goes when room is needed: first the shards without queued
 * work, least recently used first, and then the one that is needed last. The hint's next shard is
 * loaded on a thread of its own, if that displaces no shard with queued work. A miss turns to the
 * hint's lenders before the source.
 */
#ifndef COVEY_TABLE_STORE_SHARD_CACHE_H
#define COVEY_TABLE_STORE_SHARD_CACHE_H

#include "src/base/control.h"

#include <stddef.h>

typedef struct shard_cache shard_cache;

typedef struct {
    size_t held; /* counts against the capacity */
    size_t read; /* by one load */
} shard_bytes;

typedef struct {
    size_t shard_count;

    /* `measure` and `evict` run with the cache locked, so they must be quick and not call it.
     * `load` runs unlocked, on any thread and for several shards at once. If it fails, it leaves
     * nothing to evict. */
    shard_bytes (*measure)(void *user, size_t shard);
    covey_status (*load)(void *user, size_t shard, void **content, covey_error *error);
    void (*evict)(void *user, size_t shard, void *content);
    void *user;
} shard_source;

/* A capacity of SIZE_MAX keeps every shard. */
covey_status shard_cache_create(shard_source source, size_t capacity, shard_cache **made,
                                covey_error *error);

typedef struct {
    size_t shard;
    const task_control *control; /* whose hint names the lenders */
    bool is_announced; /* they were named for this shard, so one that lacks it may be about to */
    atomic_size_t *progress; /* to be raised as the copy comes nearer */
} shard_request;

/* Like a source's `load`, and with its `user`, but out of another rank's memory. It runs on the
 * task's thread. After false, the cache loads the shard. */
typedef bool shard_borrower(void *user, void *peers, const shard_request *request, void **content);

/* While no task runs. */
void shard_cache_borrow_with(shard_cache *cache, shard_borrower *borrow, void *peers);

/* Lends the shard's content until shard_cache_unpin(). It waits while pinned shards leave no room,
 * so a thread must not pin a second shard unless the two are known to fit.
 *
 * `control` is the task's, or NULL. It gives the hint, ends the wait when the task is cancelled,
 * and is charged with the hit or miss and with the bytes of every load that this call starts. */
covey_status shard_cache_pin(shard_cache *cache, size_t shard, task_control *control,
                             void **content, covey_error *error);
void shard_cache_unpin(shard_cache *cache, size_t shard);

typedef enum { SHARD_ABSENT, SHARD_LOADING, SHARD_PRESENT } shard_presence;

typedef struct {
    shard_presence presence;
    size_t progress; /* of its load, in no unit: it only shows whether that moves */
    void *content;
} shard_sighting;

/* For lending: it neither loads nor waits. A shard that is present is pinned. */
shard_sighting shard_cache_look(shard_cache *cache, size_t shard);

/* Waits for a prefetch under way, and evicts until the rest fit or are all pinned. */
void shard_cache_resize(shard_cache *cache, size_t capacity);

/* The same, but it evicts all that are not pinned. It is one step, since a backup copy that has
 * lost may still be about to pin its shard, and would be refused by a capacity of 0. */
void shard_cache_vacate(shard_cache *cache, size_t capacity);

/* Evicts every shard; none may be pinned. Accepts NULL. */
void shard_cache_free(shard_cache *cache);

#endif
