#include "coding/operator/share.h"

#include "coding/operator/blocks.h"
#include "src/base/arena.h"
#include "src/base/sizes.h"
#include "src/base/thread_pool.h"
#include "src/runtime/relay.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A panel is the work between two looks at the cancel flag. It has enough rows for GEMM to gain
 * from packing x, and for a transposed source to be read in whole cache lines. */
enum { PANEL_BYTES = 1 << 20, FEWEST_PANEL_ROWS = 32 };

struct operator_share {
    block_maker maker;
    size_t rank;

    pthread_mutex_t lock; /* held for a whole task, and guards the rest */
    arena memory;
    matrix kept;      /* the rank's block of each stripe; no data before the first task */
    row_notes *notes; /* by stripe */
    size_t rows_encoded;
    thread_pool *helpers;
    covey_error *failures; /* by thread */
};

/* Work on some rows of one block, which the threads share by panels. */
typedef struct {
    operator_share *share;
    task_control *control;
    block_name block;
    size_t first_row, end_row, panel_rows;
    matrix x, product;
    row_notes notes;
} block_pass;

covey_status operator_share_of(const covey_context *context, const operator_shape *shape,
                               operator_source source, operator_share **share, covey_error *error)
{
    operator_share *self = calloc(1, sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    self->maker =
        (block_maker){striping_for(shape, (size_t)context->size), source, shape->transposed};
    self->rank = (size_t)context->rank;
    pthread_mutex_init(&self->lock, NULL);
    *share = self;
    return COVEY_OK;
}

static covey_status make_room(operator_share *self, size_t threads, covey_error *error)
{
    const striping *layout = &self->maker.layout;
    size_t bytes =
        size_product(layout->share_rows, layout->columns * precision_bytes(layout->code.type));
    void *values = arena_alloc(&self->memory, bytes, 1);
    self->failures = ARENA_ARRAY(&self->memory, covey_error, threads);
    self->notes = ARENA_ARRAY(&self->memory, row_notes, layout->stripes);
    for (size_t stripe = 0; self->notes && stripe < layout->stripes; stripe++) {
        row_range sources = block_sources(layout, block_of_rank(layout, stripe, self->rank));
        self->notes[stripe] = notes_create(sources.count, &self->memory);
    }
    if (self->memory.failed) {
        arena_release(&self->memory);
        return FAIL(error, COVEY_NO_MEMORY,
                    "out of memory: a rank's share of %s takes %zu MiB. Use more ranks.",
                    self->maker.source.name, divide_up(bytes, 1 << 20));
    }
    self->kept = matrix_packed(values, layout->share_rows, layout->columns, layout->code.type);
    return COVEY_OK;
}

static block_pass pass_over(operator_share *self, block_name block, task_control *control)
{
    const striping *layout = &self->maker.layout;
    size_t height = stripe_height(layout, block.stripe);
    size_t row_bytes = layout->columns * precision_bytes(layout->code.type);
    size_t rows = size_min(size_max(PANEL_BYTES / row_bytes, FEWEST_PANEL_ROWS),
                           divide_up(height, thread_pool_size(self->helpers)));
    return (block_pass){.share = self,
                        .control = control,
                        .block = block,
                        .end_row = height,
                        .panel_rows = round_up(rows, 2)};
}

static row_range panel_of(const block_pass *pass, size_t part)
{
    size_t first = pass->first_row + part * pass->panel_rows;
    return (row_range){first, size_min(pass->panel_rows, pass->end_row - first)};
}

static matrix kept_panel(const block_pass *pass, row_range rows)
{
    const operator_share *self = pass->share;
    size_t start = stripe_start(&self->maker.layout, pass->block.stripe);
    return matrix_part(self->kept, start + rows.first, 0, rows.count, self->kept.columns);
}

static void encode_panel(void *context, size_t part, size_t member)
{
    const block_pass *pass = context;
    operator_share *self = pass->share;
    row_range rows = panel_of(pass, part);
    covey_error *failure = &self->failures[member];
    if (failure->status == COVEY_OK)
        failure->status = block_make_panel(&self->maker, pass->block, rows.first,
                                           kept_panel(pass, rows), pass->notes, failure);
}

static void multiply_into_product(const block_pass *pass, row_range rows, matrix panel)
{
    matrix_multiply(matrix_part(pass->product, rows.first, 0, rows.count, pass->x.columns), panel,
                    pass->x, false);
}

static void multiply_panel(void *context, size_t part, size_t member)
{
    (void)member;
    const block_pass *pass = context;
    row_range rows = panel_of(pass, part);
    if (control_step(pass->control, NULL) != COVEY_OK)
        return;
    multiply_into_product(pass, rows, kept_panel(pass, rows));
    control_count_work(pass->control, 2 * rows.count * pass->x.rows * pass->x.columns);
}

/* For another rank's block, which is made from the source and not kept. */
static void recompute_panel(void *context, size_t part, size_t member)
{
    const block_pass *pass = context;
    covey_error *failure = &pass->share->failures[member];
    if (failure->status != COVEY_OK || control_step(pass->control, NULL) != COVEY_OK)
        return;
    row_range rows = panel_of(pass, part);
    void *room = malloc(rows.count * pass->x.rows * precision_bytes(pass->x.type));
    matrix panel = matrix_packed(room, rows.count, pass->x.rows, pass->x.type);
    failure->status = room ? block_make_panel(&pass->share->maker, pass->block, rows.first, panel,
                                              pass->notes, failure)
                           : NO_MEMORY(failure);
    if (failure->status == COVEY_OK)
        multiply_into_product(pass, rows, panel);
    free(room);
}

static covey_status run_pass(block_pass *pass, thread_work *work, covey_error *error)
{
    operator_share *self = pass->share;
    thread_pool_run(self->helpers, divide_up(pass->end_row - pass->first_row, pass->panel_rows),
                    work, pass);
    covey_status status = COVEY_OK;
    for (size_t member = 0; member < thread_pool_size(self->helpers); member++) {
        covey_error *failure = &self->failures[member];
        if (failure->status != COVEY_OK)
            status = FAIL(error, failure->status, "%s", failure->message);
        failure->status = COVEY_OK;
    }
    return status;
}

/* A cancelled task leaves the rest to the next, so a slow rank gets there in the end. */
static covey_status finish_encoding(operator_share *self, task_control *control, covey_error *error)
{
    const striping *layout = &self->maker.layout;
    for (size_t stripe = 0; self->rows_encoded < layout->share_rows; stripe++) {
        size_t start = stripe_start(layout, stripe), height = stripe_height(layout, stripe);
        block_pass pass = pass_over(self, block_of_rank(layout, stripe, self->rank), control);
        pass.notes = self->notes[stripe];
        while (self->rows_encoded < start + height) {
            control_set_aside(control);
            pass.first_row = self->rows_encoded - start;
            pass.end_row = size_min(
                pass.first_row + pass.panel_rows * thread_pool_size(self->helpers), height);
            TRY(run_pass(&pass, encode_panel, error));
            self->rows_encoded = start + pass.end_row;
            TRY(control_step(control, error));
        }
    }
    return COVEY_OK;
}

static covey_status multiply_block(operator_share *self, block_name block, matrix x,
                                   const task_call *call, covey_error *error)
{
    const striping *layout = &self->maker.layout;
    result_sizes sizes = block_result_sizes(layout, block, x.columns);
    buffer_put(call->result, &block, 1, sizeof block);
    size_t bytes = sizes.product_bytes + sizes.exponent_bytes + sizes.kind_bytes;
    uint8_t *room = buffer_extend(call->result, bytes, 1);
    if (!room)
        return NO_MEMORY(error);
    memset(room, 0, bytes);

    block_pass pass = pass_over(self, block, call->control);
    pass.x = x;
    pass.product = matrix_packed(room, pass.end_row, x.columns, x.type);
    pass.notes = (row_notes){(void *)(room + sizes.product_bytes),
                             room + sizes.product_bytes + sizes.exponent_bytes};
    if (block.share != block_of_rank(layout, block.stripe, self->rank).share) {
        control_set_aside(call->control);
        return run_pass(&pass, recompute_panel, error);
    }
    control_resume(call->control);
    notes_copy(pass.notes, self->notes[block.stripe], block_sources(layout, block).count);
    return run_pass(&pass, multiply_panel, error);
}

static covey_status obey(operator_share *self, const task_call *call, cursor order,
                         const buffer *input, covey_error *error)
{
    if (!self->kept.data)
        TRY(make_room(self, call->threads, error));
    if (!self->helpers)
        self->helpers = thread_pool_start(call->threads);
    TRY(finish_encoding(self, call->control, error));

    order_head head;
    cursor_copy(&order, &head, sizeof head);
    const block_name *blocks = cursor_take(&order, head.block_count, sizeof *blocks);
    matrix x = matrix_packed(input->data, self->kept.columns, head.width, self->kept.type);
    for (size_t i = 0; i < head.block_count; i++)
        TRY(multiply_block(self, blocks[i], x, call, error));
    return COVEY_OK;
}

covey_status operator_share_run(operator_share *share, const task_call *call, covey_error *error)
{
    relayed_input x = {.order = call->order};
    covey_status status = call->order.left > 0 ? relay_receive(call, &x, error) : COVEY_OK;
    pthread_mutex_lock(&share->lock);
    if (status == COVEY_OK)
        status = obey(share, call, x.order, &x.bytes, error);
    pthread_mutex_unlock(&share->lock);
    buffer_release(&x.bytes);
    return status;
}

void operator_share_free(operator_share *share)
{
    if (!share)
        return;
    thread_pool_stop(share->helpers);
    arena_release(&share->memory);
    pthread_mutex_destroy(&share->lock);
    free(share);
}
