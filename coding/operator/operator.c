#include "coding/operator/operator.h"

#include "coding/operator/harvest.h"
#include "src/base/sizes.h"

#include <limits.h>
#include <stdlib.h>

struct resident_operator {
    rounds *series;
    size_t task;
    uint32_t family;
    harvest gathered;
    size_t ranks_encoded, recomputed_blocks;

    /* Of the application under way. */
    buffer x; /* scaled, row by row */
    size_t width;
    line_facts x_columns;
};

static bool order_encoding(void *user, round_turn turn, buffer *order)
{
    (void)user;
    (void)order;
    return turn.number == 0;
}

static covey_status count_encoding(void *user, round_turn turn, buffer *result, bool *enough,
                                   covey_error *error)
{
    (void)turn;
    (void)result;
    (void)error;
    resident_operator *self = user;
    *enough = ++self->ranks_encoded == self->gathered.layout.plain;
    return COVEY_OK;
}

static covey_status encode(resident_operator *self, const operator_shape *shape, covey_error *error)
{
    if (shape->rows > INT_MAX || shape->columns > INT_MAX)
        return BAD_INPUT(error, "an operator can have up to %d rows and columns, not %zu x %zu",
                         INT_MAX, shape->rows, shape->columns);
    striping layout = striping_for(shape, (size_t)self->series->root->context->size);
    TRY(harvest_create(&self->gathered, layout, error));
    round_plan plan = {.phase = PHASE_ENCODE,
                       .task = self->task,
                       .family = self->family,
                       .preparatory = true,
                       .order = order_encoding,
                       .accept = count_encoding,
                       .user = self};
    return rounds_run(self->series, &plan, error);
}

covey_status operator_create(rounds *series, const operator_shape *shape, size_t task,
                             resident_operator **created, covey_error *error)
{
    resident_operator *self = calloc(1, sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    *self = (resident_operator){
        .series = series, .task = task, .family = coordinator_new_families(series->root, 1)};
    covey_status status = encode(self, shape, error);
    if (status == COVEY_OK)
        *created = self;
    else
        operator_free(self);
    return status;
}

/* A rank's plain blocks come first, all at once. Its parity follows a block at a time, starting
 * with the one that a single straggler needs, and only when enough ranks have answered for parity
 * to end the round. Returns how many it named. */
static size_t name_own_blocks(const resident_operator *self, round_turn turn, buffer *order)
{
    const striping *layout = &self->gathered.layout;
    block_name parity = {.share = UINT32_MAX};
    size_t count = 0;
    for (size_t stripe = 0; stripe < layout->stripes; stripe++) {
        block_name block = block_of_rank(layout, stripe, (size_t)turn.rank);
        if (!harvest_lacks(&self->gathered, block))
            continue;
        if (block.share < layout->plain) {
            buffer_put(order, &block, 1, sizeof block);
            count++;
        } else if (block.share < parity.share) {
            parity = block;
        }
    }
    bool too_early = turn.number > 0 && !turn.has_quorum && !turn.stalled;
    if (count > 0 || parity.share == UINT32_MAX || too_early)
        return count;
    buffer_put(order, &parity, 1, sizeof parity);
    return 1;
}

static bool order_product(void *user, round_turn turn, buffer *order)
{
    resident_operator *self = user;
    order_head head = {.width = self->width};
    buffer_put(order, &head, 1, sizeof head);
    head.block_count = name_own_blocks(self, turn, order);
    if (head.block_count == 0) {
        if (!turn.stalled && self->gathered.stripes_doubted == 0)
            return false;
        block_name stand_in = harvest_next_wanted(&self->gathered);
        buffer_put(order, &stand_in, 1, sizeof stand_in);
        head.block_count = 1;
    }
    if (!order->failed)
        memcpy(order->data, &head, sizeof head);
    return true;
}

static covey_status accept_product(void *user, round_turn turn, buffer *result, bool *enough,
                                   covey_error *error)
{
    resident_operator *self = user;
    harvest *gathered = &self->gathered;
    cursor blocks = cursor_over(result);
    while (blocks.left > 0 && !blocks.failed) {
        block_name block;
        if (harvest_take(gathered, &blocks, &block))
            self->recomputed_blocks +=
                block.share !=
                block_of_rank(&gathered->layout, block.stripe, (size_t)turn.rank).share;
    }
    *enough = gathered->stripes_left == 0;
    return blocks.failed ? FAIL(error, COVEY_FAILED, "rank %d sent half a product", turn.rank)
                         : COVEY_OK;
}

/* With the columns of x scaled as the rows of A are, no share can overflow and spoil the others. */
static covey_status take_operand(resident_operator *self, matrix x, arena *memory,
                                 covey_error *error)
{
    covey_precision type = self->gathered.layout.code.type;
    void *values = buffer_extend(&self->x, size_product(x.rows, x.columns), precision_bytes(type));
    double *peaks = ARENA_ARRAY(memory, double, x.columns);
    scale_exponent *exponents = ARENA_ARRAY(memory, scale_exponent, x.columns);
    line_kind *kinds = ARENA_ARRAY(memory, line_kind, x.columns);
    if (memory->failed || !values)
        return NO_MEMORY(error);
    matrix scaled = in_long_runs(matrix_packed(values, x.rows, x.columns, type));
    matrix_copy(scaled, x);
    self->width = x.columns;

    nonfinite_entry found;
    if (!scale_survey(scaled, NULL, peaks, &found))
        return BAD_INPUT(error,
                         "x, as %s, has %s in row %zu, column %zu (counting from 0). A coded "
                         "product needs finite numbers.",
                         precision_name(type), found.name, found.row, found.column);
    whole_survey(matrix_transpose(scaled), kinds);
    scale_exponents(peaks, x.columns, exponents);
    scale_down(scaled, NULL, exponents);
    self->x_columns = (line_facts){exponents, kinds, 1};
    return COVEY_OK;
}

static covey_status apply_in(resident_operator *self, matrix x, matrix y, arena *memory,
                             covey_error *error)
{
    TRY(take_operand(self, x, memory, error));
    TRY(harvest_begin(&self->gathered, x.columns, self->x_columns, error));
    round_plan plan = {.phase = PHASE_MULTIPLY,
                       .task = self->task,
                       .family = self->family,
                       .input = &self->x,
                       .quorum = self->gathered.layout.plain,
                       .order = order_product,
                       .accept = accept_product,
                       .user = self};
    TRY(rounds_run(self->series, &plan, error));
    harvest_finish(&self->gathered, y);
    return COVEY_OK;
}

covey_status operator_apply(resident_operator *self, matrix x, matrix y, covey_error *error)
{
    const striping *layout = &self->gathered.layout;
    if (x.rows != layout->columns || y.rows != layout->rows || y.columns != x.columns)
        return BAD_INPUT(error,
                         "the operator is %zu x %zu, so x must be %zu x %zu and y %zu x %zu, but "
                         "they are %zu x %zu and %zu x %zu",
                         layout->rows, layout->columns, layout->columns, x.columns, layout->rows,
                         x.columns, x.rows, x.columns, y.rows, y.columns);
    if (x.columns == 0)
        return COVEY_OK;
    arena memory = {0};
    covey_status status = apply_in(self, in_long_runs(x), in_long_runs(y), &memory, error);
    buffer_release(&self->x);
    arena_release(&memory);
    return status;
}

operator_tally operator_count(const resident_operator *self)
{
    return (operator_tally){self->gathered.decoded_blocks, self->recomputed_blocks};
}

void operator_free(resident_operator *self)
{
    if (self)
        harvest_release(&self->gathered);
    free(self);
}
