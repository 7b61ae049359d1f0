/* The root borrows shards from three lenders, one of which freezes. */
#include "src/base/io_clock.h"
#include "src/base/random.h"
#include "src/runtime/coordinator.h"
#include "src/train/shard_loan.h"
#include "tests/support/ranks.h"

#include <signal.h>
#include <stdlib.h>

enum { SKIPPED = 77, WINDOWS = 2, TRIES = 10 };

/* What becomes of a lender's load of the shard with that number. */
typedef enum { HELD, CRAWLING, STALLED, NEVER_LOADED, SHARDS } fate;

static const size_t SIZES[WINDOWS] = {(2 << 20) + 5, 1 << 20};

typedef struct {
    file_window windows[WINDOWS];
} content;

static covey_context *context;
static shard_cache *cache;
static atomic_bool is_over;
static pid_t first_lender;

static uint8_t byte_of(size_t shard, size_t window, size_t position)
{
    return (uint8_t)random_derive(shard * WINDOWS + window, position);
}

static content *make_content(void)
{
    content *made = calloc(1, sizeof *made);
    CHECK(made);
    for (size_t i = 0; i < WINDOWS; i++) {
        uint8_t *bytes = calloc(SIZES[i], 1);
        made->windows[i] = (file_window){bytes, bytes, SIZES[i]};
    }
    return made;
}

static shard_bytes measure(void *user, size_t shard)
{
    (void)user, (void)shard;
    return (shard_bytes){1, 1};
}

/* A crawling load takes longer than a stalled one is waited for. */
static covey_status load(void *user, size_t shard, void **loaded, covey_error *error)
{
    (void)user, (void)error;
    content *made = *loaded = make_content();
    for (size_t i = 0; i < WINDOWS; i++)
        for (size_t at = 0; at < SIZES[i]; at++)
            ((uint8_t *)made->windows[i].pages)[at] = byte_of(shard, i, at);
    for (int step = 0; shard == CRAWLING && step < 100; step++) {
        io_clock_start();
        clock_sleep(0.02);
        io_clock_stop();
    }
    while (shard == STALLED && !is_over)
        clock_sleep(0.02);
    return COVEY_OK;
}

static void evict(void *user, size_t shard, void *loaded)
{
    (void)user, (void)shard;
    for (size_t i = 0; i < WINDOWS; i++)
        free(((content *)loaded)->windows[i].pages);
    free(loaded);
}

static shard_windows windows_of(const void *loaded)
{
    return (shard_windows){((const content *)loaded)->windows, WINDOWS};
}

static bool lend(void *user, depot_key key, buffer *item)
{
    loan_answer(user, windows_of, key, item);
    return true;
}

static bool borrow(size_t shard, int lender, int second_lender)
{
    task_control control = {
        .hint.lenders = {shard, second_lender ? 2 : 1, {lender, second_lender}}};
    atomic_size_t progress = 0;
    content *room = make_content();
    bool came = loan_take(context->depot, &(shard_request){shard, &control, true, &progress},
                          windows_of(room));
    for (size_t i = 0; came && i < WINDOWS; i++)
        for (size_t at = 0; at < SIZES[i]; at++)
            CHECK(room->windows[i].bytes[at] == byte_of(shard, i, at));
    evict(NULL, shard, room);
    return came;
}

/* On a busy machine, a healthy lender may seem slow once or twice. */
static bool borrow_insistently(size_t shard, int lender, int second_lender)
{
    for (int tries = 0; tries < TRIES; tries++, clock_sleep(0.01))
        if (borrow(shard, lender, second_lender))
            return true;
    return false;
}

static void borrow_in_turn(size_t task)
{
    if (task == STALLED) {
        CHECK(!borrow(STALLED, 3, 0));
    } else if (task == CRAWLING) {
        CHECK(borrow_insistently(CRAWLING, 3, 0));
    } else {
        CHECK(borrow_insistently(HELD, 1, 0));
        CHECK(!borrow(NEVER_LOADED, 1, 2));
        ranks_freeze(first_lender);
        CHECK(!borrow(HELD, 1, 0));
        CHECK(borrow_insistently(HELD, 1, 2));
        kill(first_lender, SIGCONT);
    }
}

static covey_status set_up(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)state, (void)setup, (void)reply;
    void *held;
    depot_lend_from(context->depot, lend, cache);
    TRY(shard_cache_pin(cache, HELD, NULL, &held, error));
    shard_cache_unpin(cache, HELD);
    return COVEY_OK;
}

static covey_status run(void *state, const task_call *call, covey_error *error)
{
    (void)state, (void)error;
    borrow_in_turn(call->task);
    return COVEY_OK;
}

static void *load_aside(void *shard)
{
    void *loaded;
    CHECK(shard_cache_pin(cache, *(size_t *)shard, NULL, &loaded, NULL) == COVEY_OK);
    shard_cache_unpin(cache, *(size_t *)shard);
    return NULL;
}

static const stage_kind loans = {"loans", set_up, run, NULL};
static const job_stage stages[] = {{&loans, NULL}, {0}};

static void serve(void)
{
    static size_t shards[] = {CRAWLING, STALLED};
    pthread_t loaders[COUNT_OF(shards)];
    for (size_t i = 0; i < COUNT_OF(shards); i++)
        CHECK(pthread_create(&loaders[i], NULL, load_aside, &shards[i]) == 0);
    CHECK(worker_serve(context, stages, NULL) == COVEY_OK);
    is_over = true;
    for (size_t i = 0; i < COUNT_OF(shards); i++)
        pthread_join(loaders[i], NULL);
}

static covey_status note_end(void *user, worker_event *event, covey_error *error)
{
    (void)error;
    static size_t ended;
    ended += event->kind == EVENT_DONE;
    *(bool *)user = ended == NEVER_LOADED;
    return COVEY_OK;
}

static void lead(void)
{
    coordinator root;
    covey_error outcome = {0};
    CHECK(coordinator_begin(&root, context, stages, NEVER_LOADED, (listener){0}, NULL) == COVEY_OK);
    CHECK(coordinator_set_up(&root, &loans, NULL, NULL) == COVEY_OK);
    for (int rank = 0; rank < context->size; rank++)
        CHECK(coordinator_await_ready(&root, rank, NULL) == COVEY_OK);
    for (size_t task = 0; task < NEVER_LOADED; task++)
        coordinator_assign(&root, ROOT, &(assignment){.task = task});
    bool done = false;
    event_loop loop = {.hear = note_end, .review_seconds = 1, .done = &done, .user = &done};
    CHECK(coordinator_run(&root, &loop, NULL) == COVEY_OK);
    coordinator_dismiss(&root, &outcome);
    coordinator_release(&root);
}

int main(void)
{
    context = ranks_begin();
    if (context->size < 4)
        return ranks_end(context) == 0 ? SKIPPED : EXIT_FAILURE;
    first_lender = process_of_rank(1);
    shard_source source = {SHARDS, measure, load, evict, NULL};
    CHECK(shard_cache_create(source, SIZE_MAX, &cache, NULL) == COVEY_OK);
    if (context->rank == ROOT)
        lead();
    else
        serve();
    shard_cache_free(cache);
    return ranks_end(context);
}
