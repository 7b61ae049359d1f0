#include "src/runtime/relay.h"

#include "src/runtime/context.h"

#include <math.h>
#include <string.h>

enum { FAN_OUT = 3, SOURCES = 3 };

/* Up to here, asking a relay costs as many bytes as the input has. */
enum { SMALL_INPUT_BYTES = 128 };

static const double LEAST_PATIENCE = 2e-3, PAUSE_AFTER_REFUSAL = 1e-3;

typedef struct relay_place {
    int parent;
    unsigned depth; /* 0 for the root, and for a rank that has had no order */
} relay_place;

/* It ends an order, and follows the input if that is enclosed. */
typedef struct {
    uint64_t series, order_bytes;
    float patience;           /* for each source but the last */
    int32_t sources[SOURCES]; /* to ask in turn */
    uint64_t enclosed;
} directions;

relay_tree relay_tree_create(size_t ranks, arena *memory)
{
    return (relay_tree){.ranks = ranks,
                        .places = ARENA_ARRAY(memory, relay_place, ranks),
                        .relays = ARENA_ARRAY(memory, int, ranks)};
}

static covey_status keep_copy(depot *own, uint64_t series, const buffer *input, covey_error *error)
{
    buffer copy = {.failed = input->failed};
    buffer_put(&copy, input->data, input->size, 1);
    return depot_put(own, (depot_key){series, 0}, &copy, error);
}

covey_status relay_begin(relay_tree *tree, depot *own, uint64_t series, buffer *input,
                         double patience, covey_error *error)
{
    buffer_release(&tree->input);
    tree->input = buffer_take(input);
    tree->series = series;
    tree->patience = fmax(patience, LEAST_PATIENCE);
    memset(tree->places, 0, tree->ranks * sizeof *tree->places);
    tree->relays[0] = ROOT;
    tree->relay_count = 1;
    tree->children = 0;
    depot_discard(own, 0, series);
    return keep_copy(own, series, &tree->input, error);
}

static void attach(relay_tree *tree, int rank, bool may_relay)
{
    int parent = tree->relays[size_min(tree->children++ / FAN_OUT, tree->relay_count - 1)];
    tree->places[rank] = (relay_place){parent, tree->places[parent].depth + 1};
    if (may_relay)
        tree->relays[tree->relay_count++] = rank;
}

/* Patience grows with the depth, so that only the late relay's own children pass it over. */
void relay_direct(relay_tree *tree, int rank, bool may_relay, buffer *order)
{
    const relay_place *place = &tree->places[rank];
    bool has_input = rank == ROOT || place->depth > 0;
    if (!has_input)
        attach(tree, rank, may_relay);
    directions way = {
        .series = tree->series,
        .order_bytes = order->size,
        .patience = (float)(tree->patience * place->depth),
        .sources = {has_input ? rank : place->parent, tree->places[place->parent].parent, ROOT},
        .enclosed = !has_input && (place->parent == ROOT || tree->input.size <= SMALL_INPUT_BYTES)};
    if (way.enclosed)
        buffer_put(order, tree->input.data, tree->input.size, 1);
    buffer_put(order, &way, 1, sizeof way);
}

static depot_fetch *await_arrival(const task_call *call, depot_fetch *fetches, size_t asked,
                                  double seconds)
{
    depot_fetch *answered;
    do
        answered = depot_await(call->depot, fetches, asked, seconds, call->control);
    while (answered && answered->state != FETCH_ARRIVED);
    return answered;
}

static covey_status ask_in_turn(const task_call *call, const directions *way, buffer *input,
                                bool *found, covey_error *error)
{
    depot_fetch fetches[SOURCES] = {0};
    covey_status status = COVEY_OK;
    for (size_t i = 0; status == COVEY_OK && !*found; i++) {
        bool is_last = way->sources[i] == ROOT;
        fetches[i] = (depot_fetch){way->sources[i], {way->series, 0}, .patient = true};
        status = depot_ask(call->depot, &fetches[i], error);
        depot_fetch *arrived =
            await_arrival(call, fetches, i + 1, is_last ? INFINITY : way->patience);
        *found = arrived != NULL;
        if (arrived)
            *input = buffer_take(&arrived->item);
        if (is_last || control_check(call->control, NULL) != COVEY_OK)
            break;
    }
    depot_withdraw(call->depot, fetches, SOURCES);
    return status;
}

/* The root refuses only once the round is over, and then the task is about to be cancelled. */
static covey_status fetch(const task_call *call, const directions *way, buffer *input,
                          covey_error *error)
{
    for (bool found = false;; clock_sleep(PAUSE_AFTER_REFUSAL)) {
        TRY(control_check(call->control, error));
        TRY(ask_in_turn(call, way, input, &found, error));
        if (found)
            return COVEY_OK;
    }
}

covey_status relay_receive(const task_call *call, relayed_input *input, covey_error *error)
{
    directions way;
    size_t before = call->order.left - sizeof way;
    memcpy(&way, call->order.next + before, sizeof way);
    *input = (relayed_input){.order = {.next = call->order.next, .left = way.order_bytes},
                             .series = way.series};
    depot_discard(call->depot, 0, way.series);
    if (way.enclosed) {
        buffer_put(&input->bytes, call->order.next + way.order_bytes, before - way.order_bytes, 1);
    } else {
        control_set_aside(call->control);
        TRY(fetch(call, &way, &input->bytes, error));
        control_resume(call->control);
    }
    return keep_copy(call->depot, way.series, &input->bytes, error);
}
