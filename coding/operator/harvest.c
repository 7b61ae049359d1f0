#include "coding/operator/harvest.h"

#include "coding/algebra/trust.h"
#include "src/base/sizes.h"

#include <math.h>
#include <string.h>

typedef struct stripe_state {
    bool *arrived; /* by share */
    size_t plain_count, count;
    bool known;
    bool doubted; /* only its plain blocks will do */
} stripe_state;

covey_status harvest_create(harvest *self, striping layout, covey_error *error)
{
    *self = (harvest){.layout = layout};
    arena *memory = &self->memory;
    self->notes = notes_create(layout.plain * layout.share_rows, memory);
    self->blocks = ARENA_ARRAY(memory, matrix, layout.plain);
    self->wanted = ARENA_ARRAY(memory, size_t, layout.ranks);
    self->stripes = ARENA_ARRAY(memory, stripe_state, layout.stripes);
    for (size_t stripe = 0; self->stripes && stripe < layout.stripes; stripe++)
        self->stripes[stripe].arrived = ARENA_ARRAY(memory, bool, layout.ranks);
    if (memory->failed)
        return NO_MEMORY(error);
    return decoder_create(&layout.code, layout.ranks, &self->decoding, error);
}

covey_status harvest_begin(harvest *self, size_t width, line_facts columns, covey_error *error)
{
    const striping *layout = &self->layout;
    size_t rows = layout->ranks * layout->share_rows;
    self->room.size = 0;
    void *values =
        buffer_extend(&self->room, size_product(rows, width), precision_bytes(layout->code.type));
    if (!values) {
        buffer_release(&self->room);
        return NO_MEMORY(error);
    }
    self->products = matrix_packed(values, rows, width, layout->code.type);
    for (size_t stripe = 0; stripe < layout->stripes; stripe++) {
        bool *arrived = self->stripes[stripe].arrived;
        memset(arrived, 0, layout->ranks * sizeof *arrived);
        self->stripes[stripe] = (stripe_state){.arrived = arrived};
    }
    self->stripes_left = layout->stripes;
    self->stripes_doubted = 0;
    self->columns = columns;
    return COVEY_OK;
}

bool harvest_lacks(const harvest *self, block_name block)
{
    const stripe_state *state = &self->stripes[block.stripe];
    return !state->known && !state->arrived[block.share] &&
           (!state->doubted || block.share < self->layout.plain);
}

static matrix product_of(const harvest *self, block_name block)
{
    const striping *layout = &self->layout;
    size_t first = block.share < layout->plain
                       ? block_sources(layout, block).first
                       : block.share * layout->share_rows + stripe_start(layout, block.stripe);
    return matrix_part(self->products, first, 0, stripe_height(layout, block.stripe),
                       self->products.columns);
}

/* One decoder serves all stripes in turn, since most of them never need one. */
static bool offer_stripe(harvest *self, uint32_t stripe)
{
    decoder_reset(self->decoding);
    for (uint32_t share = 0; share < self->layout.ranks; share++)
        if (self->stripes[stripe].arrived[share])
            decoder_offer(self->decoding, share, product_of(self, (block_name){stripe, share}));
    return decoder_is_ready(self->decoding);
}

static bool is_trusted(const harvest *self, uint32_t stripe)
{
    const striping *layout = &self->layout;
    const bool *arrived = self->stripes[stripe].arrived;
    double level = 0;
    for (uint32_t share = (uint32_t)layout->plain; share < layout->ranks; share++)
        if (arrived[share])
            level = fmax(level,
                         trust_level(in_long_runs(product_of(self, (block_name){stripe, share}))));
    double noise = whole_noise(decoder_report(self->decoding, layout->columns), layout->columns);
    for (uint32_t share = 0; share < layout->plain; share++) {
        if (arrived[share])
            continue;
        block_name block = {stripe, share};
        matrix decoded = in_long_runs(product_of(self, block));
        row_notes notes = notes_from(self->notes, block_sources(layout, block).first);
        line_facts rows = {notes.exponents, notes.kinds, 1};
        if (!whole_is_certain(decoded, rows, self->columns, noise) ||
            isinf(trust_loss(decoded, rows.exponents, self->columns.exponents, level)))
            return false;
    }
    return true;
}

static bool decode_stripe(harvest *self, uint32_t stripe)
{
    if (self->stripes[stripe].doubted || !offer_stripe(self, stripe))
        return false;
    for (uint32_t share = 0; share < self->layout.plain; share++)
        self->blocks[share] = product_of(self, (block_name){stripe, share});
    decoder_decode(self->decoding, self->blocks);
    if (!is_trusted(self, stripe)) {
        self->stripes[stripe].doubted = true;
        self->stripes_doubted++;
        return false;
    }
    self->decoded_blocks += self->layout.plain - self->stripes[stripe].plain_count;
    return true;
}

static size_t list_wanted(harvest *self, uint32_t stripe)
{
    if (!self->stripes[stripe].doubted) {
        offer_stripe(self, stripe);
        return decoder_wanted(self->decoding, self->wanted);
    }
    size_t count = 0;
    for (uint32_t share = 0; share < self->layout.plain; share++)
        if (!self->stripes[stripe].arrived[share])
            self->wanted[count++] = share;
    return count;
}

block_name harvest_next_wanted(harvest *self)
{
    size_t stripes = self->layout.stripes, request;
    do
        request = self->requests++;
    while (self->stripes[request % stripes].known ||
           (self->stripes_doubted > 0 && !self->stripes[request % stripes].doubted));
    uint32_t stripe = (uint32_t)(request % stripes);
    size_t count = size_max(list_wanted(self, stripe), 1); /* a stripe not known lacks a block */
    return (block_name){stripe, (uint32_t)self->wanted[request / stripes % count]};
}

static void note_arrival(harvest *self, block_name block)
{
    size_t plain = self->layout.plain;
    stripe_state *state = &self->stripes[block.stripe];
    state->arrived[block.share] = true;
    state->count++;
    state->plain_count += block.share < plain;
    state->known =
        state->plain_count == plain || (state->count >= plain && decode_stripe(self, block.stripe));
    self->stripes_left -= state->known;
    self->stripes_doubted -= state->known && state->doubted;
}

bool harvest_take(harvest *self, cursor *result, block_name *block)
{
    cursor_copy(result, block, sizeof *block);
    result_sizes sizes = block_result_sizes(&self->layout, *block, self->products.columns);
    const void *product = cursor_take(result, sizes.product_bytes, 1);
    row_notes notes = {.exponents = (void *)cursor_take(result, sizes.exponent_bytes, 1)};
    notes.kinds = (void *)cursor_take(result, sizes.kind_bytes, 1);
    if (result->failed || !harvest_lacks(self, *block))
        return false;
    matrix place = product_of(self, *block);
    row_range sources = block_sources(&self->layout, *block);
    memcpy(place.data, product, place.rows * place.columns * precision_bytes(place.type));
    notes_copy(notes_from(self->notes, sources.first), notes, sources.count);
    note_arrival(self, *block);
    return true;
}

void harvest_finish(const harvest *self, matrix y)
{
    matrix_copy(y, in_long_runs(matrix_part(self->products, 0, 0, y.rows, y.columns)));
    scale_up(y, self->notes.exponents, self->columns.exponents);
    whole_round(y, self->notes.kinds, self->columns.kinds);
}

void harvest_release(harvest *self)
{
    decoder_free(self->decoding);
    buffer_release(&self->room);
    arena_release(&self->memory);
}
