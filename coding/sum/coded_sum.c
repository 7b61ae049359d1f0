#include "coding/sum/coded_sum.h"

#include "coding/algebra/matrix.h"
#include "src/base/cpu.h"
#include "src/base/thread_pool.h"

#include <cblas.h>
#include <stdlib.h>

/* Fewer items don't pay for a thread's own vector. */
enum { FEWEST_PIECE_ITEMS = 64 };

/* For each level below, so that the lowest rank that waits is the one to stand in. */
static const double PATIENCE = 1.5, LOOK_SECONDS = 0.05;

/* It comes before the vector of a total. */
typedef struct {
    uint32_t decoded_parts, recomputed_parts;
    uint64_t recomputed; /* one such part */
} total_head;

typedef struct {
    arena memory;
    void *kept, *sum;
    covey_error failure;
} piece_room;

struct sum_share {
    sum_shape shape;
    gradient_code code;
    size_t rank;
    piece_summer *summer;
    void *user;

    pthread_mutex_t lock; /* guards the rest, as a cancelled task may run beside the next */
    thread_pool *helpers;
    piece_room *rooms; /* by piece */
    arena memory;
};

/* A task. */
typedef struct {
    sum_share *share;
    const task_call *call;
    relayed_input input;
    size_t item_count;
    double part_seconds;

    /* Of the part that is being summed. */
    item_range items;
    size_t pieces;
    bool is_own;
} sum_task;

static size_t vector_bytes(sum_shape shape)
{
    return shape.length * precision_bytes(shape.precision);
}

static void add_vector(sum_shape shape, const void *term, void *sum)
{
    if (shape.precision == COVEY_FLOAT64)
        cblas_daxpy((int)shape.length, 1, term, 1, sum, 1);
    else
        cblas_saxpy((int)shape.length, 1, term, 1, sum, 1);
}

covey_status sum_share_create(const covey_context *context, sum_shape shape, piece_summer *summer,
                              void *user, sum_share **share, covey_error *error)
{
    sum_share *self = *share = calloc(1, sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    *self = (sum_share){.shape = shape,
                        .code = {(size_t)context->size, shape.tolerance},
                        .rank = (size_t)context->rank,
                        .summer = summer,
                        .user = user};
    pthread_mutex_init(&self->lock, NULL);
    return COVEY_OK;
}

static void sum_one_piece(void *context, size_t index, size_t thread)
{
    (void)thread;
    const sum_task *task = context;
    const sum_share *share = task->share;
    piece_room *own = &share->rooms[index], passing = {0}, *room = task->is_own ? own : &passing;
    sum_piece piece = {cursor_over(&task->input.bytes),
                       item_range_piece(task->items, index, task->pieces),
                       task->pieces,
                       task->is_own,
                       &room->memory,
                       &room->kept};
    if (!own->sum)
        own->sum = arena_alloc(&own->memory, vector_bytes(share->shape), 1);
    own->failure.status = own->sum ? share->summer(share->user, &piece, own->sum, &own->failure)
                                   : NO_MEMORY(&own->failure);
    arena_release(&passing.memory);
}

static covey_status sum_on_threads(sum_task *task, void *sum, covey_error *error)
{
    sum_share *share = task->share;
    TRY(control_step(task->call->control, error));
    if (!share->rooms) {
        share->helpers = thread_pool_start(task->call->threads);
        share->rooms = ARENA_ARRAY(&share->memory, piece_room, thread_pool_size(share->helpers));
    }
    if (!share->rooms)
        return NO_MEMORY(error);
    task->pieces =
        size_clamp(task->items.count / FEWEST_PIECE_ITEMS, 1, thread_pool_size(share->helpers));
    share->rooms[0].sum = sum;
    thread_pool_run(share->helpers, task->pieces, sum_one_piece, task);
    for (const piece_room *room = share->rooms; room < share->rooms + task->pieces; room++) {
        if (room->failure.status != COVEY_OK)
            return FAIL(error, room->failure.status, "%s", room->failure.message);
        if (room->sum != sum)
            add_vector(share->shape, room->sum, sum);
    }
    control_count_work(task->call->control, task->items.count);
    return COVEY_OK;
}

/* Makes `total`, which is empty, that of the part's own items. */
static covey_status begin_total(sum_task *task, size_t part, buffer *total, covey_error *error)
{
    sum_share *share = task->share;
    size_t parts = gradient_code_parts(share->code);
    total_head *head = buffer_extend(total, sizeof *head + vector_bytes(share->shape), 1);
    if (!head)
        return NO_MEMORY(error);
    task->is_own = part == share->rank % parts;
    task->items = item_range_piece((item_range){0, task->item_count}, part, parts);
    *head = (total_head){task->is_own && share->rank >= parts, !task->is_own, part};

    pthread_mutex_lock(&share->lock);
    double start = clock_now();
    covey_status status = sum_on_threads(task, head + 1, error);
    task->part_seconds = clock_now() - start;
    pthread_mutex_unlock(&share->lock);
    control_set_aside(task->call->control);
    return status;
}

static void add_total(sum_shape shape, const buffer *term, buffer *total)
{
    const total_head *added = BUFFER_ITEMS(term, total_head);
    total_head *head = BUFFER_ITEMS(total, total_head);
    head->decoded_parts += added->decoded_parts;
    head->recomputed_parts += added->recomputed_parts;
    if (added->recomputed_parts > 0)
        head->recomputed = added->recomputed;
    add_vector(shape, added + 1, head + 1);
}

/* The requests for one part's total, to each of its ranks. */
typedef struct {
    size_t part, count;
    depot_fetch *fetches;
} part_request;

static covey_status ask_for_total(const sum_task *task, size_t part, part_request *request,
                                  covey_error *error)
{
    gradient_code code = task->share->code;
    size_t parts = gradient_code_parts(code), holders = divide_up(code.workers - part, parts);
    *request = (part_request){part, .fetches = calloc(holders, sizeof *request->fetches)};
    if (!request->fetches)
        return NO_MEMORY(error);
    while (request->count < holders) {
        depot_fetch *fetch = &request->fetches[request->count];
        *fetch = (depot_fetch){
            (int)(part + request->count++ * parts), {task->input.series, 1}, .patient = true};
        TRY(depot_ask(task->call->depot, fetch, error));
    }
    return COVEY_OK;
}

static bool is_worth_waiting(const sum_task *task, const part_request *request)
{
    double allowance = PATIENCE * (double)gradient_code_height(task->share->code, request->part);
    for (const depot_fetch *fetch = request->fetches; fetch < request->fetches + request->count;
         fetch++)
        if (fetch->state == FETCH_AWAITED &&
            !pace_is_overdue(task->part_seconds,
                             depot_silence(task->call->depot, fetch->rank) - allowance))
            return true;
    return false;
}

/* NULL if none came. */
static const buffer *await_total(const sum_task *task, part_request *request)
{
    const task_call *call = task->call;
    for (;;) {
        bool waits = is_worth_waiting(task, request);
        depot_fetch *answered = depot_await(call->depot, request->fetches, request->count,
                                            waits ? LOOK_SECONDS : 0, call->control);
        if (answered && answered->state == FETCH_ARRIVED)
            return &answered->item;
        if (!answered && (!waits || control_check(call->control, NULL) != COVEY_OK))
            return NULL;
    }
}

/* Of the part and all those below it. The recursion is no deeper than the tree. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static covey_status make_total(sum_task *task, size_t part, buffer *total, covey_error *error)
{
    item_range children = gradient_code_children(task->share->code, part);
    part_request requests[GRADIENT_FAN_IN] = {0};
    covey_status status = control_check(task->call->control, error);
    for (size_t i = 0; status == COVEY_OK && i < children.count; i++)
        status = ask_for_total(task, children.first + i, &requests[i], error);
    if (status == COVEY_OK)
        status = begin_total(task, part, total, error);
    for (part_request *request = requests; request < requests + children.count; request++) {
        const buffer *term = status == COVEY_OK ? await_total(task, request) : NULL;
        buffer redone = {0};
        if (status == COVEY_OK && !term)
            status = make_total(task, request->part, &redone, error);
        if (status == COVEY_OK)
            add_total(task->share->shape, term ? term : &redone, total);
        buffer_release(&redone);
        depot_withdraw(task->call->depot, request->fetches, request->count);
        free(request->fetches);
    }
    return status;
}

covey_status sum_share_run(sum_share *share, const task_call *call, covey_error *error)
{
    sum_task task = {.share = share, .call = call};
    size_t part = share->rank % gradient_code_parts(share->code);
    buffer total = {0};
    covey_status status = relay_receive(call, &task.input, error);
    task.item_count = cursor_u64(&task.input.order);
    if (status == COVEY_OK)
        status = make_total(&task, part, part == 0 ? call->result : &total, error);
    if (status == COVEY_OK && part > 0)
        status = depot_put(call->depot, (depot_key){task.input.series, 1}, &total, error);
    buffer_release(&total);
    buffer_release(&task.input.bytes);
    return status;
}

void sum_share_free(sum_share *share)
{
    if (!share)
        return;
    for (size_t i = 0; share->rooms && i < thread_pool_size(share->helpers); i++)
        arena_release(&share->rooms[i].memory);
    thread_pool_stop(share->helpers);
    arena_release(&share->memory);
    pthread_mutex_destroy(&share->lock);
    free(share);
}

typedef struct {
    coded_sum *owner;
    size_t item_count;
    void *sum;
} sum_round;

static bool order_part(void *user, round_turn turn, buffer *order)
{
    buffer_put_u64(order, ((const sum_round *)user)->item_count);
    return turn.number == 0;
}

static covey_status accept_total(void *user, round_turn turn, buffer *result, bool *enough,
                                 covey_error *error)
{
    const sum_round *round = user;
    coded_sum *self = round->owner;
    *enough = result->size > 0;
    if (!*enough)
        return COVEY_OK;
    const total_head *head = BUFFER_ITEMS(result, total_head);
    if (result->size != sizeof *head + vector_bytes(self->shape))
        return FAIL(error, COVEY_FAILED, "rank %d sent a sum of the wrong size", turn.rank);
    memcpy(round->sum, head + 1, vector_bytes(self->shape));
    self->decoded_parts += head->decoded_parts;
    self->recomputed_parts += head->recomputed_parts;
    if (head->recomputed_parts > 0)
        rounds_warn_of_laggards(self->series, (int)head->recomputed,
                                (int)(head->recomputed_parts * (self->shape.tolerance + 1)));
    return COVEY_OK;
}

covey_status coded_sum_compute(coded_sum *self, buffer *input, size_t item_count, void *sum,
                               covey_error *error)
{
    if (!self->family) {
        self->family = coordinator_new_families(self->series->root, 1);
        self->series->recent = 0;
    }
    round_plan plan = {.phase = PHASE_GRADIENT,
                       .family = self->family,
                       .input = input,
                       .among_peers = true,
                       .order = order_part,
                       .accept = accept_total,
                       .user = &(sum_round){self, item_count, sum}};
    return rounds_run(self->series, &plan, error);
}
