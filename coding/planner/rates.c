#include "coding/planner/rates.h"

#include "coding/algebra/decoder.h"
#include "coding/algebra/encode.h"
#include "src/base/arena.h"
#include "src/base/clock.h"
#include "src/base/cpu.h"

#include <math.h>

enum { SIDE = 256, BLOCKS = 4, TRIALS = 3 };

/* An MDS code word whose first share is missing, so that parity has to be made and used. */
typedef struct {
    code_scheme scheme;
    matrix a, b, c, parity_operand, parity_result;
    decoder *decoding;
    const file *scratch;
} probe;

static size_t block_bytes(const probe *self)
{
    return (size_t)SIDE * SIDE * precision_bytes(self->scheme.type);
}

static matrix block_of(matrix stack, size_t block)
{
    return matrix_part(stack, block * SIDE, 0, SIDE, SIDE);
}

static void decode_first_block(probe *self)
{
    matrix blocks[BLOCKS];
    decoder_reset(self->decoding);
    for (size_t block = 0; block < BLOCKS; block++)
        blocks[block] = block_of(self->c, block);
    for (size_t share = 1; share < BLOCKS; share++)
        decoder_offer(self->decoding, share, blocks[share]);
    if (decoder_offer(self->decoding, BLOCKS, self->parity_result))
        decoder_decode(self->decoding, blocks);
}

/* Noise only ever slows a trial, so each rate is the best seen. */
static void keep_best(double *rate, double amount, double *since)
{
    double now = clock_now();
    *rate = fmax(*rate, amount / fmax(now - *since, 1e-9));
    *since = now;
}

static covey_status time_steps(probe *self, machine_rates *rates, covey_error *error)
{
    size_t bytes = BLOCKS * block_bytes(self);
    double since = clock_now();
    matrix_zero(self->parity_operand);
    for (size_t block = 0; block < BLOCKS; block++)
        encode_add(&self->scheme, BLOCKS, OPERAND_A, block, 0, block_of(self->a, block),
                   self->parity_operand);
    keep_best(&rates->encoded_bytes, (double)bytes, &since);
    matrix_multiply(self->parity_result, self->parity_operand, self->b, false);
    keep_best(&rates->flops, 2.0 * SIDE * SIDE * SIDE, &since);
    decode_first_block(self);
    keep_best(&rates->decoded_bytes, (double)bytes, &since);
    TRY(file_write(self->scratch, 0, self->c.data, bytes, error));
    TRY(file_publish(self->scratch, error));
    TRY(file_read(self->scratch, 0, self->c.data, bytes, error));
    keep_best(&rates->transferred_bytes, (double)bytes, &since);
    return COVEY_OK;
}

static matrix zero_blocks(const probe *self, size_t blocks, arena *memory)
{
    return matrix_packed(arena_alloc(memory, blocks, block_bytes(self)), blocks * SIDE, SIDE,
                         self->scheme.type);
}

covey_status rates_measure(covey_precision type, const file *scratch, machine_rates *rates,
                           covey_error *error)
{
    arena memory = {0};
    probe self = {.scheme = {&code_mds, {BLOCKS, 1, 1}, BLOCKS + 1, type}, .scratch = scratch};
    self.a = zero_blocks(&self, BLOCKS, &memory);
    self.c = zero_blocks(&self, BLOCKS, &memory);
    self.b = zero_blocks(&self, 1, &memory);
    self.parity_operand = zero_blocks(&self, 1, &memory);
    self.parity_result = zero_blocks(&self, 1, &memory);
    covey_status status = memory.failed
                              ? NO_MEMORY(error)
                              : decoder_create(&self.scheme, BLOCKS + 1, &self.decoding, error);
    *rates = (machine_rates){0};
    blas_enter_serial();
    for (int trial = 0; status == COVEY_OK && trial < TRIALS; trial++)
        status = time_steps(&self, rates, error);
    blas_leave_serial();
    decoder_free(self.decoding);
    arena_release(&memory);
    return status;
}
