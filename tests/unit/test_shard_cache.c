#include "src/base/random.h"
#include "src/table/store/shard_cache.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <sched.h>
#include <semaphore.h>
#include <string.h>

enum { SHARDS = 10, LARGEST = 4, THREADS = 4, NONE = SHARDS };

/* The other side of the callbacks. Other threads count faults, as they can't assert. */
typedef struct {
    atomic_int loaded[SHARDS], users[SHARDS];
    atomic_size_t held, read, faults;
    size_t capacity, broken, gated;
    sem_t at_gate, gate;
    shard_cache *cache;
} store;

static shard_bytes measure(void *user, size_t shard)
{
    (void)user;
    return (shard_bytes){1 + shard % LARGEST, 100 + shard};
}

static size_t size_of(size_t shard)
{
    return measure(NULL, shard).held;
}

static covey_status load(void *user, size_t shard, void **content, covey_error *error)
{
    store *disk = user;
    disk->read += measure(user, shard).read;
    if (shard == disk->gated) {
        sem_post(&disk->at_gate);
        sem_wait(&disk->gate);
    }
    if (shard == disk->broken)
        return FAIL(error, COVEY_FAILED, "damaged");
    disk->held += size_of(shard);
    disk->faults += disk->held > disk->capacity;
    sched_yield();
    disk->faults += disk->loaded[shard]++ != 0;
    *content = &disk->loaded[shard];
    return COVEY_OK;
}

static void evict(void *user, size_t shard, void *content)
{
    store *disk = user;
    disk->faults += content != &disk->loaded[shard] || disk->users[shard] != 0;
    disk->faults += disk->loaded[shard]-- != 1;
    disk->held -= size_of(shard);
}

static void open_store(store *disk, size_t capacity)
{
    *disk = (store){.capacity = capacity, .broken = NONE, .gated = NONE};
    sem_init(&disk->at_gate, 0, 0);
    sem_init(&disk->gate, 0, 0);
    shard_source source = {SHARDS, measure, load, evict, disk};
    assert_int_equal(shard_cache_create(source, capacity, &disk->cache, NULL), COVEY_OK);
}

static void close_store(store *disk)
{
    shard_cache_free(disk->cache);
    assert_int_equal(disk->held, 0);
    assert_int_equal(disk->faults, 0);
    sem_destroy(&disk->at_gate);
    sem_destroy(&disk->gate);
}

static covey_status pin(store *disk, size_t shard, task_control *control, covey_error *error)
{
    void *content;
    TRY(shard_cache_pin(disk->cache, shard, control, &content, error));
    disk->users[shard]++;
    disk->faults += content != &disk->loaded[shard] || disk->loaded[shard] != 1;
    return COVEY_OK;
}

static void unpin(store *disk, size_t shard)
{
    disk->users[shard]--;
    shard_cache_unpin(disk->cache, shard);
}

static shard_hint random_hint(random_stream *stream)
{
    uint32_t shards[SHARDS];
    for (uint32_t shard = 0; shard < SHARDS; shard++)
        shards[shard] = shard;
    shard_hint hint = {.wanted_count = (uint32_t)random_below(stream, SHARDS)};
    for (size_t i = 0; i < hint.wanted_count; i++) {
        size_t drawn = i + random_below(stream, SHARDS - i);
        hint.wanted[i] = shards[drawn];
        shards[drawn] = shards[i];
    }
    hint.has_next = random_below(stream, 2);
    hint.next = (uint32_t)random_below(stream, SHARDS);
    return hint;
}

/* The plain model: a list of shards, the least recently used first. */
typedef struct {
    size_t shards[SHARDS], count, bytes;
} model;

static bool drop(model *plain, size_t shard)
{
    for (size_t i = 0; i < plain->count; i++)
        if (plain->shards[i] == shard) {
            memmove(plain->shards + i, plain->shards + i + 1, (--plain->count - i) * sizeof shard);
            plain->bytes -= size_of(shard);
            return true;
        }
    return false;
}

static void append(model *plain, size_t shard)
{
    plain->shards[plain->count++] = shard;
    plain->bytes += size_of(shard);
}

static bool holds(model plain, size_t shard)
{
    return drop(&plain, shard);
}

static model without_unwanted(model plain, const shard_hint *hint, size_t room)
{
    model unwanted = plain;
    for (size_t i = 0; i < hint->wanted_count; i++)
        drop(&unwanted, hint->wanted[i]);
    for (size_t i = 0; i < unwanted.count && plain.bytes > room; i++)
        drop(&plain, unwanted.shards[i]);
    return plain;
}

static shard_traffic model_use(model *plain, size_t capacity, size_t shard, const shard_hint *hint)
{
    bool hit = drop(plain, shard);
    shard_traffic traffic = {hit, !hit, hit ? 0 : (int64_t)measure(NULL, shard).read, 0};
    size_t room = capacity - size_of(shard), next = hint->next;
    *plain = without_unwanted(*plain, hint, room);
    for (size_t i = hint->wanted_count; plain->bytes > room;)
        drop(plain, hint->wanted[--i]);
    if (hint->has_next && next != shard && !holds(*plain, next) && size_of(next) <= room) {
        model cleared = without_unwanted(*plain, hint, room - size_of(next));
        if (cleared.bytes + size_of(next) <= room) {
            *plain = cleared;
            append(plain, next);
            traffic.bytes_read += (int64_t)measure(NULL, next).read;
        }
    }
    append(plain, shard);
    return traffic;
}

static void it_holds_and_counts_what_a_plain_model_does(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 40; seed++) {
        random_stream stream = {seed};
        store disk;
        model plain = {0};
        open_store(&disk, LARGEST + random_below(&stream, 16));
        for (size_t step = 0; step < 100; step++) {
            size_t shard = random_below(&stream, SHARDS);
            task_control control = {0};
            if (seed % 4 != 0)
                control.hint = random_hint(&stream);
            assert_int_equal(pin(&disk, shard, &control, NULL), COVEY_OK);
            shard_cache_resize(disk.cache, disk.capacity); /* lets the prefetch end */
            unpin(&disk, shard);
            shard_traffic expected = model_use(&plain, disk.capacity, shard, &control.hint);
            assert_memory_equal(&control.traffic, &expected, sizeof expected);
            for (size_t other = 0; other < SHARDS; other++)
                assert_int_equal(disk.loaded[other], holds(plain, other));
        }
        close_store(&disk);
    }
}

enum { USES = 300 };

typedef struct {
    store *disk;
    size_t shard; /* also the seed */
    task_control control;
    covey_status status;
    pthread_t thread;
} task;

static void *use_at_random(void *argument)
{
    task *self = argument;
    random_stream stream = {self->shard};
    for (size_t use = 0; use < USES; use++) {
        size_t shard = random_below(&stream, SHARDS);
        self->control.hint = random_hint(&stream);
        covey_status status = pin(self->disk, shard, &self->control, NULL);
        self->disk->faults += (status != COVEY_OK) != (shard == self->disk->broken);
        if (status == COVEY_OK) {
            sched_yield();
            unpin(self->disk, shard);
        }
    }
    return NULL;
}

static void threads_never_exceed_the_capacity_or_lose_a_pinned_shard(void **state)
{
    (void)state;
    for (size_t capacity = LARGEST; capacity < 20; capacity += 5) {
        store disk;
        open_store(&disk, capacity);
        disk.broken = 5;
        task tasks[THREADS];
        for (size_t i = 0; i < THREADS; i++) {
            tasks[i] = (task){.disk = &disk, .shard = capacity * THREADS + i};
            assert_int_equal(pthread_create(&tasks[i].thread, NULL, use_at_random, &tasks[i]), 0);
        }
        shard_traffic charged = {0};
        for (size_t i = 0; i < THREADS; i++) {
            pthread_join(tasks[i].thread, NULL);
            traffic_add(&charged, tasks[i].control.traffic);
        }
        close_store(&disk);
        assert_int_equal(charged.hits + charged.misses, THREADS * USES);
        assert_int_equal(charged.bytes_read, disk.read);
    }
}

static void *use_once(void *argument)
{
    task *self = argument;
    self->status = pin(self->disk, self->shard, &self->control, NULL);
    if (self->status == COVEY_OK)
        unpin(self->disk, self->shard);
    return NULL;
}

static void a_task_waits_for_room_until_it_gets_it_or_is_cancelled(void **state)
{
    (void)state;
    store disk;
    open_store(&disk, LARGEST);
    assert_int_equal(pin(&disk, 3, NULL, NULL), COVEY_OK);
    task patient = {.disk = &disk, .shard = 0}, cancelled = {.disk = &disk, .shard = 1};
    assert_int_equal(pthread_create(&patient.thread, NULL, use_once, &patient), 0);
    assert_int_equal(pthread_create(&cancelled.thread, NULL, use_once, &cancelled), 0);
    cancelled.control.cancelled = true;
    pthread_join(cancelled.thread, NULL);
    assert_int_equal(cancelled.status, COVEY_STOPPED);
    assert_int_equal(disk.loaded[0], 0);
    unpin(&disk, 3);
    pthread_join(patient.thread, NULL);
    assert_int_equal(patient.status, COVEY_OK);
    close_store(&disk);
}

static void a_prefetch_holds_up_no_task_and_makes_its_shard_a_hit(void **state)
{
    (void)state;
    store disk;
    open_store(&disk, SIZE_MAX);
    disk.gated = 1;
    task_control control = {.hint = {.has_next = true, .next = 1}};
    assert_int_equal(pin(&disk, 0, &control, NULL), COVEY_OK);
    sem_wait(&disk.at_gate);
    unpin(&disk, 0);
    task other = {.disk = &disk, .shard = 2}, follower = {.disk = &disk, .shard = 1};
    use_once(&other);
    assert_int_equal(other.control.traffic.misses, 1);
    sem_post(&disk.gate);
    use_once(&follower);
    assert_int_equal(follower.control.traffic.hits, 1);
    assert_int_equal(control.traffic.bytes_read, 100 + 101);
    close_store(&disk);
}

static void shrinking_evicts_and_a_shard_that_cannot_fit_is_refused(void **state)
{
    (void)state;
    store disk;
    open_store(&disk, 10);
    assert_int_equal(pin(&disk, 3, NULL, NULL), COVEY_OK);
    use_once(&(task){.disk = &disk, .shard = 0});
    shard_cache_resize(disk.cache, 2);
    assert_int_equal(disk.held, 4);
    unpin(&disk, 3);
    assert_int_equal(disk.held, 0);
    covey_error error;
    assert_int_equal(pin(&disk, 3, NULL, &error), COVEY_BAD_INPUT);
    assert_non_null(strstr(error.message, "needs 4 bytes"));
    close_store(&disk);
}

typedef struct {
    store *disk;
    atomic_bool done;
} vacating;

static void *keep_vacating(void *argument)
{
    vacating *self = argument;
    for (size_t turn = 0; turn < 200000; turn++)
        shard_cache_vacate(self->disk->cache, LARGEST);
    self->done = true;
    return NULL;
}

static void vacating_evicts_the_idle_shards_and_refuses_no_task(void **state)
{
    (void)state;
    store disk;
    open_store(&disk, 10);
    assert_int_equal(pin(&disk, 1, NULL, NULL), COVEY_OK);
    use_once(&(task){.disk = &disk, .shard = 0});
    shard_cache_vacate(disk.cache, LARGEST);
    assert_int_equal(disk.held, size_of(1));
    unpin(&disk, 1);

    vacating other = {.disk = &disk};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_vacating, &other), 0);
    while (!other.done) {
        if (pin(&disk, 1, NULL, NULL) == COVEY_OK)
            unpin(&disk, 1);
        else
            disk.faults++;
    }
    pthread_join(thread, NULL);
    close_store(&disk);
}

/* Peers have the even shards. */
static bool borrow(void *user, void *asked, const shard_request *request, void **content)
{
    store *disk = user;
    ++*(size_t *)asked;
    disk->faults += shard_cache_look(disk->cache, request->shard).presence != SHARD_LOADING;
    return request->shard % 2 == 0 && load(user, request->shard, content, NULL) == COVEY_OK;
}

static void a_miss_turns_to_the_lenders_and_then_to_the_source(void **state)
{
    (void)state;
    store disk;
    size_t asked = 0;
    open_store(&disk, LARGEST);
    shard_cache_borrow_with(disk.cache, borrow, &asked);
    task_control control = {.hint.lenders = {.shard = 2, .count = 1}};
    const size_t shards[] = {2, 2, 3, 2, 3}; /* 3 is not the lenders' shard, so it asks once */
    for (size_t i = 0; i < sizeof shards / sizeof *shards; i++) {
        assert_int_equal(pin(&disk, shards[i], &control, NULL), COVEY_OK);
        unpin(&disk, shards[i]);
    }
    shard_traffic expected = {.hits = 1, .misses = 4, .bytes_read = 103 + 103, .from_peers = 2};
    assert_memory_equal(&control.traffic, &expected, sizeof expected);
    assert_int_equal(asked, 3);
    close_store(&disk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_holds_and_counts_what_a_plain_model_does),
        cmocka_unit_test(threads_never_exceed_the_capacity_or_lose_a_pinned_shard),
        cmocka_unit_test(a_task_waits_for_room_until_it_gets_it_or_is_cancelled),
        cmocka_unit_test(a_prefetch_holds_up_no_task_and_makes_its_shard_a_hit),
        cmocka_unit_test(shrinking_evicts_and_a_shard_that_cannot_fit_is_refused),
        cmocka_unit_test(vacating_evicts_the_idle_shards_and_refuses_no_task),
        cmocka_unit_test(a_miss_turns_to_the_lenders_and_then_to_the_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
