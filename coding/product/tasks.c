#include "coding/product/tasks.h"

#include "coding/product/assembly.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* For the encoded operands that a rank keeps. */
static const size_t STASH_BYTES = (size_t)1 << 30;

/* A segment is put together in pieces that stay in the cache. */
enum { STAGED_BYTES = 512 << 10 };

/* Room for the depot's trailer, which would otherwise move the whole copy. */
enum { TRAILER_ROOM = 64 };

/* A holder is waited for in steps, so that a pause of this rank's own counts as just one. */
enum { PATIENCE_NAPS = 4 };

/* A key's series is a ticket. Its index is one of these, or rows: the first, then their count. */
static const uint64_t WHOLE_RESULT = 0, PERMIT = UINT64_MAX;
enum { ROW_BITS = 32 };

static covey_status open_stores(product_state *state, covey_error *error)
{
    state->operands.store = stash_create(STASH_BYTES);
    state->results = shelf_create();
    return state->operands.store && state->results ? COVEY_OK : NO_MEMORY(error);
}

covey_status product_describe(product_state *state, const product_target *target, size_t ranks,
                              const char *scratch_stem, buffer *setup, covey_error *error)
{
    product_operands *operands = &state->operands;
    TRY(open_stores(state, error));
    state->array = target->array;
    buffer_put_u64(setup, target->file != NULL);
    if (target->file)
        matrix_writer_share(target->file, setup);
    if (ranks == 1)
        return COVEY_OK;
    buffer_put_string(setup, code_name(operands->scheme.kind));
    buffer_put(setup, &operands->scheme, 1, sizeof operands->scheme);
    TRY(matrix_share(&operands->a, scratch_stem, ".a.scratch", setup, error));
    return matrix_share(&operands->b, scratch_stem, ".b.scratch", setup, error);
}

static void copy_out(const shelved *kept, uint64_t index, buffer *item)
{
    size_t skipped = index >> ROW_BITS, rows = index & UINT32_MAX;
    size_t size = index == WHOLE_RESULT ? kept->bytes.size : rows * kept->row_bytes;
    buffer_extend(item, size + TRAILER_ROOM, 1);
    item->size = 0;
    buffer_put(item, kept->bytes.data + skipped * kept->row_bytes, size, 1);
}

static bool lend(void *user, depot_key key, buffer *item)
{
    product_state *state = user;
    if (key.index == PERMIT) {
        uint64_t offset;
        if (!state->permits || !permits_grant(state->permits, key.series, &offset))
            return false;
        buffer_put_u64(item, offset);
        return true;
    }
    const shelved *kept = shelf_borrow(state->results, key.series);
    if (kept)
        copy_out(kept, key.index, item);
    shelf_return(state->results, kept);
    return kept != NULL;
}

static covey_status set_up(void *user, cursor setup, buffer *reply, covey_error *error)
{
    (void)reply;
    product_state *state = user;
    product_operands *operands = &state->operands;
    depot_lend_from(state->context->depot, lend, state);
    if (cursor_u64(&setup))
        TRY(matrix_writer_open_shared(&state->output, &setup, error));
    if (state->context->rank == ROOT)
        return COVEY_OK;
    const code_kind *kind = code_find(cursor_string(&setup));
    cursor_copy(&setup, &operands->scheme, sizeof operands->scheme);
    operands->scheme.kind = kind;
    TRY(matrix_open_shared(&operands->a, &setup, error));
    TRY(matrix_open_shared(&operands->b, &setup, error));
    return open_stores(state, error);
}

void product_release(product_state *state)
{
    shelf_free(state->results);
    stash_free(state->operands.store);
    matrix_writer_close(&state->output);
    matrix_close(&state->operands.a);
    matrix_close(&state->operands.b);
}

/* One run of a task. */
typedef struct {
    product_state *state;
    const task_call *call;
    const task_order *order;
    const task_input *inputs;
    arena memory;
    depot_fetch *fetches, permit; /* the former by input, as is the next */
    const shelved **borrowed;     /* in place of a fetch from this rank */
    chore_outcome outcome;
} task;

static size_t item_bytes(const task *self)
{
    return precision_bytes(self->state->operands.scheme.type);
}

static covey_status keep_result(const task *self, covey_status status, buffer *result,
                                covey_error *error)
{
    if (status == COVEY_OK)
        return shelf_put(self->state->results, self->order->ticket, result,
                         self->order->panel.columns * item_bytes(self), error);
    buffer_release(result);
    return status;
}

static covey_status compute_share(task *self, covey_error *error)
{
    buffer result = {0};
    covey_status status = share_compute(&self->state->operands, self->order->panel,
                                        self->order->share, self->call->control, &result, error);
    return keep_result(self, status, &result, error);
}

/* Decoding scales its inputs, so it needs a copy even of those that are here. */
static covey_status ask_for_input(task *self, size_t i, covey_error *error)
{
    const task_input *input = &self->inputs[i];
    bool stores = self->order->kind == DUTY_STORE;
    if (stores && input->rank == (size_t)self->state->context->rank &&
        (self->borrowed[i] = shelf_borrow(self->state->results, input->ticket)))
        return COVEY_OK;
    uint64_t index = stores ? input->skipped << ROW_BITS | input->part.rows : WHOLE_RESULT;
    self->fetches[i] = (depot_fetch){.rank = (int)input->rank, .key = {input->ticket, index}};
    return depot_ask(self->call->depot, &self->fetches[i], error);
}

static covey_status gather(task *self, covey_error *error)
{
    const task_call *call = self->call;
    size_t count = self->order->input_count;
    control_set_aside(call->control); /* or a frozen holder would make this rank seem slow */
    for (size_t i = 0; i < count; i++)
        TRY(ask_for_input(self, i, error));
    for (int naps = 0; naps < PATIENCE_NAPS;)
        naps = depot_await(call->depot, self->fetches, count, self->order->patience / PATIENCE_NAPS,
                           call->control)
                   ? 0
                   : naps + 1;
    for (size_t i = 0; i < count; i++)
        if (!self->borrowed[i] && self->fetches[i].state != FETCH_ARRIVED)
            self->outcome =
                (chore_outcome){.verdict = CHORE_UNANSWERED, .holder = self->inputs[i].rank};
    control_resume(call->control);
    return control_check(call->control, error);
}

static covey_status decode_panel(task *self, covey_error *error)
{
    TRY(gather(self, error));
    if (self->outcome.verdict != CHORE_DONE)
        return COVEY_OK;
    const product_operands *operands = &self->state->operands;
    buffer *shares = ARENA_ARRAY(&self->memory, buffer, operands->scheme.shares);
    if (!shares)
        return NO_MEMORY(error);
    for (size_t i = 0; i < self->order->input_count; i++)
        shares[self->inputs[i].share] = self->fetches[i].item;
    matrix_block panel = self->order->panel;
    assembly gathered = {&operands->scheme, panel, operands->a.columns, shares};
    buffer result = {0};
    void *room = buffer_extend(&result, panel.rows * panel.columns, item_bytes(self));
    TRY(buffer_status(&result, error));
    matrix numbers = matrix_packed(room, panel.rows, panel.columns, operands->scheme.type);
    covey_status status = assembly_decode(&gathered, numbers, &self->outcome.decoded, error);
    return keep_result(self, status, &result, error);
}

static uint8_t *rows_of_input(const task *self, size_t i)
{
    const shelved *own = self->borrowed[i];
    return own ? own->bytes.data + self->inputs[i].skipped * own->row_bytes
               : self->fetches[i].item.data;
}

static void store_in_array(const task *self)
{
    for (size_t i = 0; i < self->order->input_count; i++) {
        matrix_block part = self->inputs[i].part;
        matrix_copy(matrix_window(self->state->array, part),
                    matrix_packed(rows_of_input(self, i), part.rows, part.columns,
                                  self->state->operands.scheme.type));
    }
}

static void stage_entries(const task *self, entry_range range, uint8_t *staged)
{
    size_t columns = self->state->output.columns, item = item_bytes(self);
    for (size_t i = 0; i < self->order->input_count; i++) {
        matrix_block part = self->inputs[i].part, wanted = range_within(range, columns, part);
        for (size_t row = wanted.row; row < wanted.row + wanted.rows; row++) {
            size_t start = row * columns + part.column, first = size_max(start, range.first);
            size_t end = size_min(start + part.columns, range.end);
            size_t within = (row - part.row) * part.columns + first - start;
            memcpy(staged + (first - range.first) * item, rows_of_input(self, i) + within * item,
                   (end - first) * item);
        }
    }
}

/* It heeds no cancellation: the root may give the pages to another rank as soon as this one has
 * reported, so all must have left this node by then. */
static covey_status store_in_file(task *self, uint64_t offset, covey_error *error)
{
    file *target = &self->state->output.target;
    entry_range all = self->order->entries;
    size_t item = item_bytes(self), step = STAGED_BYTES / item;
    uint8_t *staged = arena_alloc(&self->memory, size_min(step, all.end - all.first), item);
    if (!staged)
        return NO_MEMORY(error);
    for (size_t first = all.first; first < all.end; first += step) {
        entry_range range = {first, size_min(first + step, all.end)};
        stage_entries(self, range, staged);
        TRY(file_write(target, offset + (first - all.first) * item, staged,
                       (range.end - first) * item, error));
    }
    if (!self->order->syncs) /* so that the root's flush finds little to do */
        sync_file_range(target->descriptor, (off_t)offset, (off_t)((all.end - all.first) * item),
                        SYNC_FILE_RANGE_WRITE);
    return file_settle(target, self->order->syncs, error);
}

static covey_status store_segment(task *self, covey_error *error)
{
    const task_call *call = self->call;
    self->permit = (depot_fetch){.rank = ROOT, .key = {self->order->ticket, PERMIT}};
    TRY(depot_ask(call->depot, &self->permit, error));
    TRY(gather(self, error));
    if (self->outcome.verdict != CHORE_DONE)
        return COVEY_OK;
    depot_await(call->depot, &self->permit, 1, INFINITY, call->control);
    cursor granted = cursor_over(&self->permit.item);
    if (self->permit.state != FETCH_ARRIVED)
        self->outcome.verdict = CHORE_FORBIDDEN;
    else if (self->state->output.target.path)
        return store_in_file(self, cursor_u64(&granted), error);
    else
        store_in_array(self);
    return COVEY_OK;
}

static covey_status do_chore(task *self, covey_error *error)
{
    size_t count = self->order->input_count;
    self->fetches = ARENA_ARRAY(&self->memory, depot_fetch, count);
    self->borrowed = ARENA_ARRAY(&self->memory, const shelved *, count);
    if (self->memory.failed)
        return NO_MEMORY(error);
    covey_status status =
        self->order->kind == DUTY_DECODE ? decode_panel(self, error) : store_segment(self, error);
    depot_withdraw(self->call->depot, self->fetches, count);
    depot_withdraw(self->call->depot, &self->permit, 1);
    for (size_t i = 0; i < count; i++)
        shelf_return(self->state->results, self->borrowed[i]);
    buffer_put(self->call->result, &self->outcome, 1, sizeof self->outcome);
    return status;
}

static covey_status run(void *state, const task_call *call, covey_error *error)
{
    cursor in = call->order;
    task self = {.state = state, .call = call, .order = cursor_take(&in, 1, sizeof *self.order)};
    self.inputs = cursor_take(&in, self.order->input_count, sizeof *self.inputs);
    while (in.left > 0)
        shelf_discard(self.state->results, cursor_u64(&in));
    covey_status status =
        self.order->kind == DUTY_SHARE ? compute_share(&self, error) : do_chore(&self, error);
    arena_release(&self.memory);
    return status;
}

const stage_kind product_stage = {.name = "product", .set_up = set_up, .run = run};
