#include "src/table/store/shard_cache.h"

#include "src/base/io_clock.h"
#include "src/base/sizes.h"

#include <pthread.h>
#include <stdlib.h>

#define NO_SHARD SIZE_MAX

/* Nothing signals a cancellation, so a waiting task looks for one this often. */
static const double CANCEL_CHECK_SECONDS = 0.05;

typedef struct {
    shard_presence state;
    size_t pins, bytes;
    uint64_t last_used;
    void *content;
    atomic_size_t progress;
    bool was_read; /* from the source, at any time */
} entry;

struct shard_cache {
    shard_source source;
    shard_borrower *borrow; /* may be NULL */
    void *peers;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    size_t capacity, held_bytes, tasks_waiting;
    shard_hint hint;
    uint64_t uses;
    size_t prefetching; /* or NO_SHARD */
    bool must_join;
    pthread_t prefetcher;
    entry entries[];
};

covey_status shard_cache_create(shard_source source, size_t capacity, shard_cache **made,
                                covey_error *error)
{
    shard_cache *cache = calloc(1, sizeof *cache + source.shard_count * sizeof(entry));
    if (!cache)
        return NO_MEMORY(error);
    cache->source = source;
    cache->capacity = capacity;
    cache->prefetching = NO_SHARD;
    pthread_mutex_init(&cache->lock, NULL);
    clock_condition_init(&cache->changed);
    *made = cache;
    return COVEY_OK;
}

void shard_cache_borrow_with(shard_cache *cache, shard_borrower *borrow, void *peers)
{
    cache->borrow = borrow;
    cache->peers = peers;
}

/* The shard's place in the hint. Those without queued work share the last, HINTED_SHARDS. */
static size_t turn_of(const shard_cache *cache, size_t shard)
{
    for (size_t turn = 0; turn < cache->hint.wanted_count; turn++)
        if (cache->hint.wanted[turn] == shard)
            return turn;
    return HINTED_SHARDS;
}

static bool is_idle(const entry *slot)
{
    return slot->state == SHARD_PRESENT && slot->pins == 0;
}

static bool goes_before(const shard_cache *cache, size_t shard, size_t other)
{
    size_t turn = turn_of(cache, shard), other_turn = turn_of(cache, other);
    if (turn != other_turn)
        return turn > other_turn;
    return cache->entries[shard].last_used < cache->entries[other].last_used;
}

static void vacate(shard_cache *cache, size_t shard)
{
    cache->held_bytes -= cache->entries[shard].bytes;
    cache->entries[shard].state = SHARD_ABSENT;
}

/* Stops early when no shard is idle. */
static void evict_down_to(shard_cache *cache, size_t bytes)
{
    while (cache->held_bytes > bytes) {
        size_t victim = NO_SHARD;
        for (size_t shard = 0; shard < cache->source.shard_count; shard++)
            if (is_idle(&cache->entries[shard]) &&
                (victim == NO_SHARD || goes_before(cache, shard, victim)))
                victim = shard;
        if (victim == NO_SHARD)
            return;
        cache->source.evict(cache->source.user, victim, cache->entries[victim].content);
        vacate(cache, victim);
    }
}

/* Sets room aside for a load, at the cost of idle shards whose turn is `first_turn` or later.
 * It evicts nothing if that would not be enough. */
static bool reserve(shard_cache *cache, size_t shard, size_t bytes, size_t first_turn)
{
    size_t kept = cache->held_bytes;
    for (size_t other = 0; other < cache->source.shard_count; other++)
        if (is_idle(&cache->entries[other]) && turn_of(cache, other) >= first_turn)
            kept -= cache->entries[other].bytes;
    if (bytes > cache->capacity || kept > cache->capacity - bytes)
        return false;
    evict_down_to(cache, cache->capacity - bytes);
    entry *slot = &cache->entries[shard];
    slot->state = SHARD_LOADING;
    slot->bytes = bytes;
    slot->last_used = ++cache->uses;
    slot->progress = 0;
    cache->held_bytes += bytes;
    return true;
}

static void settle(shard_cache *cache, size_t shard, covey_status status, void *content)
{
    cache->entries[shard].state = SHARD_PRESENT;
    cache->entries[shard].content = content;
    if (status != COVEY_OK)
        vacate(cache, shard);
    pthread_cond_broadcast(&cache->changed);
}

/* Gives up the lock meanwhile, as does the next. */
static covey_status load_reserved(shard_cache *cache, size_t shard, covey_error *error)
{
    void *content = NULL;
    cache->entries[shard].was_read = true;
    pthread_mutex_unlock(&cache->lock);
    io_clock_count_in(&cache->entries[shard].progress);
    covey_status status = cache->source.load(cache->source.user, shard, &content, error);
    io_clock_count_in(NULL);
    pthread_mutex_lock(&cache->lock);
    settle(cache, shard, status, content);
    return status;
}

/* A task that passes through all shards has its lenders for the first alone. They are likely to
 * pass through the others too, but are not asked again in each pass. */
static bool borrow_reserved(shard_cache *cache, size_t shard, const task_control *control)
{
    entry *slot = &cache->entries[shard];
    if (!cache->borrow || !control || control->hint.lenders.count == 0)
        return false;
    shard_request request = {shard, control, control->hint.lenders.shard == shard, &slot->progress};
    if (slot->was_read && !request.is_announced)
        return false;
    void *content;
    pthread_mutex_unlock(&cache->lock);
    bool came = cache->borrow(cache->source.user, cache->peers, &request, &content);
    pthread_mutex_lock(&cache->lock);
    if (came)
        settle(cache, shard, COVEY_OK, content);
    return came;
}

static covey_status serve_miss(shard_cache *cache, size_t shard, const task_control *control,
                               shard_traffic *traffic, covey_error *error)
{
    traffic->misses = 1;
    traffic->from_peers = borrow_reserved(cache, shard, control);
    if (traffic->from_peers)
        return COVEY_OK;
    covey_status status = control_check(control, error);
    if (status != COVEY_OK) {
        settle(cache, shard, status, NULL);
        return status;
    }
    traffic->bytes_read = (int64_t)cache->source.measure(cache->source.user, shard).read;
    return load_reserved(cache, shard, error);
}

/* A failure is dropped: the task that needs the shard loads it again, and reports the cause. */
static void *prefetch(void *argument)
{
    shard_cache *cache = argument;
    covey_error dropped = {0};
    pthread_mutex_lock(&cache->lock);
    (void)load_reserved(cache, cache->prefetching, &dropped);
    cache->prefetching = NO_SHARD;
    pthread_mutex_unlock(&cache->lock);
    return NULL;
}

static void finish_prefetch(shard_cache *cache)
{
    while (cache->prefetching != NO_SHARD)
        pthread_cond_wait(&cache->changed, &cache->lock);
    if (cache->must_join)
        pthread_join(cache->prefetcher, NULL);
    cache->must_join = false;
}

static void start_prefetch(shard_cache *cache, size_t shard, shard_traffic *traffic)
{
    if (cache->prefetching != NO_SHARD || cache->tasks_waiting > 0 ||
        shard >= cache->source.shard_count || cache->entries[shard].state != SHARD_ABSENT)
        return;
    shard_bytes bytes = cache->source.measure(cache->source.user, shard);
    if (!reserve(cache, shard, bytes.held, HINTED_SHARDS))
        return;
    finish_prefetch(cache);
    if (pthread_create(&cache->prefetcher, NULL, prefetch, cache) != 0) {
        vacate(cache, shard);
        return;
    }
    cache->prefetching = shard;
    cache->must_join = true;
    traffic->bytes_read += (int64_t)bytes.read;
}

static covey_status await_change(shard_cache *cache, const task_control *control,
                                 covey_error *error)
{
    TRY(control_check(control, error));
    struct timespec deadline = clock_timespec(clock_now() + CANCEL_CHECK_SECONDS);
    cache->tasks_waiting++;
    pthread_cond_timedwait(&cache->changed, &cache->lock, &deadline);
    cache->tasks_waiting--;
    return COVEY_OK;
}

static covey_status make_present(shard_cache *cache, size_t shard, const task_control *control,
                                 shard_traffic *traffic, covey_error *error)
{
    const entry *slot = &cache->entries[shard];
    shard_bytes bytes = cache->source.measure(cache->source.user, shard);
    while (slot->state != SHARD_PRESENT) {
        if (bytes.held > cache->capacity)
            return BAD_INPUT(error,
                             "shard %zu needs %zu bytes, but there is room for %zu. Raise "
                             "--memory, or import with a smaller --shard-rows.",
                             shard, bytes.held, cache->capacity);
        if (slot->state == SHARD_ABSENT && reserve(cache, shard, bytes.held, 0))
            return serve_miss(cache, shard, control, traffic, error);
        TRY(await_change(cache, control, error));
    }
    traffic->hits = 1;
    return COVEY_OK;
}

covey_status shard_cache_pin(shard_cache *cache, size_t shard, task_control *control,
                             void **content, covey_error *error)
{
    shard_traffic traffic = {0};
    pthread_mutex_lock(&cache->lock);
    if (control)
        cache->hint = control->hint;
    io_clock_start();
    covey_status status = make_present(cache, shard, control, &traffic, error);
    io_clock_stop();
    if (status == COVEY_OK) {
        cache->entries[shard].pins++;
        *content = cache->entries[shard].content;
        if (control && control->hint.has_next)
            start_prefetch(cache, control->hint.next, &traffic);
    }
    pthread_mutex_unlock(&cache->lock);
    if (control)
        traffic_add(&control->traffic, traffic);
    return status;
}

void shard_cache_unpin(shard_cache *cache, size_t shard)
{
    pthread_mutex_lock(&cache->lock);
    cache->entries[shard].pins--;
    cache->entries[shard].last_used = ++cache->uses;
    evict_down_to(cache, cache->capacity); /* which may have shrunk while the shard was pinned */
    pthread_cond_broadcast(&cache->changed);
    pthread_mutex_unlock(&cache->lock);
}

shard_sighting shard_cache_look(shard_cache *cache, size_t shard)
{
    entry *slot = &cache->entries[shard];
    pthread_mutex_lock(&cache->lock);
    shard_sighting seen = {slot->state, slot->progress, slot->content};
    slot->pins += slot->state == SHARD_PRESENT;
    pthread_mutex_unlock(&cache->lock);
    return seen;
}

static void resize(shard_cache *cache, size_t capacity, size_t kept)
{
    pthread_mutex_lock(&cache->lock);
    finish_prefetch(cache);
    cache->capacity = capacity;
    evict_down_to(cache, kept);
    pthread_cond_broadcast(&cache->changed);
    pthread_mutex_unlock(&cache->lock);
}

void shard_cache_resize(shard_cache *cache, size_t capacity)
{
    resize(cache, capacity, capacity);
}

void shard_cache_vacate(shard_cache *cache, size_t capacity)
{
    resize(cache, capacity, 0);
}

void shard_cache_free(shard_cache *cache)
{
    if (!cache)
        return;
    pthread_mutex_lock(&cache->lock);
    finish_prefetch(cache);
    pthread_mutex_unlock(&cache->lock);
    for (size_t shard = 0; shard < cache->source.shard_count; shard++)
        if (cache->entries[shard].state == SHARD_PRESENT)
            cache->source.evict(cache->source.user, shard, cache->entries[shard].content);
    pthread_cond_destroy(&cache->changed);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}
