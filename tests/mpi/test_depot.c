/* Fetching between real ranks. Task t on each rank follows the t-th script. */
#include "src/base/random.h"
#include "src/runtime/coordinator.h"
#include "tests/support/ranks.h"

#include <math.h>
#include <signal.h>

enum { MOST_RANKS = 4, ITEMS = 24, LENT_SERIES = 99, FROZEN = 1 };

static covey_context *context;

/* From nothing to several times what MPI sends eagerly, and seldom a whole number of words. */
static buffer item_of(int rank, depot_key key)
{
    uint64_t seed = random_derive(random_derive((uint64_t)rank, key.series), key.index);
    buffer item = {0};
    size_t size = key.index == 0 ? 0 : seed % (1U << (seed >> 32) % 20);
    uint8_t *bytes = buffer_extend(&item, size, 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(seed + i * 7);
    return item;
}

static void check_item(const depot_fetch *fetch)
{
    buffer expected = item_of(fetch->rank, fetch->key);
    CHECK(fetch->state == FETCH_ARRIVED && fetch->item.size == expected.size);
    CHECK(expected.size == 0 || memcmp(fetch->item.data, expected.data, expected.size) == 0);
    buffer_release(&expected);
}

static void put(const task_call *call, depot_key key)
{
    buffer item = item_of(context->rank, key);
    CHECK(depot_put(call->depot, key, &item, NULL) == COVEY_OK && !item.data);
}

static depot_fetch fetch_one(const task_call *call, int rank, depot_key key, double seconds)
{
    depot_fetch fetch = {.rank = rank, .key = key};
    CHECK(depot_ask(call->depot, &fetch, NULL) == COVEY_OK);
    depot_await(call->depot, &fetch, 1, seconds, call->control);
    return fetch;
}

static void ask_all_before_any_is_there(const task_call *call)
{
    depot_fetch fetches[MOST_RANKS * ITEMS];
    size_t count = (size_t)context->size * ITEMS;
    for (size_t i = 0; i < count; i++) {
        fetches[i] = (depot_fetch){(int)(i / ITEMS), {1, i % ITEMS}, .patient = true};
        CHECK(depot_ask(call->depot, &fetches[i], NULL) == COVEY_OK);
    }
    for (size_t i = 0; i < ITEMS; i++)
        put(call, (depot_key){1, i});
    for (size_t i = 0; i < count; i++)
        check_item(depot_await(call->depot, fetches, count, INFINITY, call->control));
    CHECK(!depot_await(call->depot, fetches, count, INFINITY, call->control));
    depot_withdraw(call->depot, fetches, count);
}

/* Without its task's control, as a coded layer waits. Only the end of the stage frees it. */
static void wait_for_what_never_comes(const task_call *call)
{
    depot_fetch fetch = {context->rank, {7, 0}, .patient = true};
    CHECK(depot_ask(call->depot, &fetch, NULL) == COVEY_OK);
    CHECK(depot_await(call->depot, &fetch, 1, INFINITY, NULL)->state == FETCH_REFUSED);
    depot_withdraw(call->depot, &fetch, 1);
}

static void discard(const task_call *call)
{
    depot_discard(call->depot, 0, 2);
}

static void find_only_what_is_lent(const task_call *call)
{
    int next = (context->rank + 1) % context->size;
    depot_fetch fetches[] = {fetch_one(call, next, (depot_key){1, 3}, INFINITY),
                             fetch_one(call, next, (depot_key){LENT_SERIES, 3}, INFINITY)};
    CHECK(fetches[0].state == FETCH_REFUSED);
    check_item(&fetches[1]);
    depot_withdraw(call->depot, fetches, 2);
}

static void leave_requests_behind(const task_call *call)
{
    for (int rank = 0; rank < context->size; rank++) {
        depot_fetch fetches[] = {{rank, {5, 0}, .patient = true},
                                 {.rank = rank, .key = {LENT_SERIES, 1}}};
        for (size_t i = 0; i < 2; i++)
            CHECK(depot_ask(call->depot, &fetches[i], NULL) == COVEY_OK);
        depot_withdraw(call->depot, fetches, 2);
    }
}

static void give_up_on_the_frozen(const task_call *call)
{
    depot_fetch fetch = fetch_one(call, FROZEN, (depot_key){LENT_SERIES, 2}, 0.05);
    CHECK(fetch.state == FETCH_AWAITED && depot_backlog(call->depot, FROZEN) == 0);
    depot_withdraw(call->depot, &fetch, 1);
    CHECK(depot_backlog(call->depot, FROZEN) == 1);
    while (depot_silence(call->depot, FROZEN) < 0.05)
        clock_sleep(0.01);
}

typedef void script(const task_call *call);
static script *const scripts[] = {ask_all_before_any_is_there, discard,
                                  find_only_what_is_lent,      leave_requests_behind,
                                  give_up_on_the_frozen,       wait_for_what_never_comes};
enum { FILL, DISCARD, FIND_LENT, LEAVE_REQUESTS, GIVE_UP, WAIT_IN_VAIN };

static bool lend(void *user, depot_key key, buffer *item)
{
    (void)user;
    if (key.series == LENT_SERIES)
        *item = item_of(context->rank, key);
    return key.series == LENT_SERIES;
}

static covey_status set_up(void *state, cursor setup, buffer *reply, covey_error *error)
{
    (void)setup, (void)reply, (void)error;
    depot_lend_from(context->depot, lend, state);
    return COVEY_OK;
}

static covey_status run(void *state, const task_call *call, covey_error *error)
{
    (void)state, (void)error;
    scripts[call->task](call);
    return COVEY_OK;
}

static const stage_kind kind = {"scripts", set_up, run, NULL};
static const job_stage stages[] = {{&kind, NULL}, {0}};

static int awaited;

static covey_status count_result(void *done, worker_event *event, covey_error *error)
{
    (void)error;
    awaited -= event->kind == EVENT_DONE;
    *(bool *)done = awaited == 0;
    return COVEY_OK;
}

static void run_on(coordinator *root, int ranks, size_t task)
{
    for (int rank = 0; rank < ranks; rank++)
        coordinator_assign(root, rank, &(assignment){.task = task});
    awaited = ranks;
    bool done = false;
    event_loop loop = {.hear = count_result, .review_seconds = 1, .done = &done, .user = &done};
    CHECK(coordinator_run(root, &loop, NULL) == COVEY_OK);
}

static void lead(coordinator *root, pid_t frozen)
{
    int ranks = context->size;
    CHECK(coordinator_set_up(root, &kind, NULL, NULL) == COVEY_OK);
    for (size_t task = FILL; task <= FIND_LENT; task++)
        run_on(root, ranks, task);

    /* No item outlives its stage, and no wait. */
    run_on(root, ranks, FILL);
    for (int rank = 0; rank < ranks; rank++)
        coordinator_assign(root, rank, &(assignment){.task = WAIT_IN_VAIN});
    CHECK(coordinator_set_up(root, &kind, NULL, NULL) == COVEY_OK);
    run_on(root, ranks, FIND_LENT);

    if (ranks > FROZEN) {
        ranks_freeze(frozen);
        run_on(root, 1, GIVE_UP);
        kill(frozen, SIGCONT);
    }
    run_on(root, ranks, LEAVE_REQUESTS);
}

/* The second job would meet whatever the first left on its way. */
int main(void)
{
    context = ranks_begin();
    pid_t frozen = process_of_rank(context->size > FROZEN ? FROZEN : ROOT);
    for (int job = 0; job < 2; job++) {
        if (context->rank != ROOT) {
            CHECK(worker_serve(context, stages, NULL) == COVEY_OK);
            continue;
        }
        coordinator root;
        CHECK(coordinator_begin(&root, context, stages, 1, (listener){0}, NULL) == COVEY_OK);
        lead(&root, frozen);
        coordinator_dismiss(&root, &(covey_error){0});
        coordinator_release(&root);
    }
    return ranks_end(context);
}
