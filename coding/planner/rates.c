#include "coding/planner/rates.h"

#include "coding/algebra/decoder.h"
#include "coding/algebra/encode.h"
#include "coding/algebra/trust.h"
#include "coding/matrix/matrix.h"
#include "src/base/clock.h"
#include "src/base/cpu.h"
#include "src/base/order.h"
#include "src/base/sizes.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* GEMM packs its operands for as long as it multiplies when a block has about FLAT_ROWS. */
enum { BRIEF_SIDE = 96, THOROUGH_SIDE = 256, BLOCKS = 4, FLAT_ROWS = 16 };

/* Operands come from main memory, so a thorough probe takes each trial's from a new place. */
enum { BRIEF_TRIALS = 3, THOROUGH_TRIALS = 32 };

static const double SHORT_SLEEP = 50e-6;

/* An MDS code word whose first share is missing, so that parity has to be made and used. */
typedef struct {
    code_scheme scheme;
    size_t side;
    matrix a, b, parity_operand, parity_result;
    decoder *decoding;
    const file *scratch;
    double since;
} probe;

/* The seconds of each step. They are the thread's own but for the file's, so that neither other
 * ranks on its core nor a slow root count as the machine's pace. */
typedef struct {
    double square, flat, survey, encode, decode, check, copy, look, write, read;
} timings;

static size_t block_bytes(const probe *self)
{
    return self->side * self->side * precision_bytes(self->scheme.type);
}

static matrix block_of(matrix stack, size_t block)
{
    return matrix_part(stack, block * stack.columns, 0, stack.columns, stack.columns);
}

static void lap(probe *self, double *seconds)
{
    double now = clock_read(CLOCK_THREAD_CPUTIME_ID);
    *seconds += fmax(now - self->since, 1e-9);
    self->since = now;
}

static void decode_first_block(probe *self)
{
    matrix blocks[BLOCKS] = {self->b};
    decoder_reset(self->decoding);
    for (size_t share = 1; share < BLOCKS; share++)
        decoder_offer(self->decoding, share, block_of(self->a, share));
    if (decoder_offer(self->decoding, BLOCKS, self->parity_result))
        decoder_decode(self->decoding, blocks);
}

static void time_arithmetic(probe *self, timings *spent)
{
    matrix wide = matrix_packed(self->a.data, self->side, BLOCKS * self->side, self->scheme.type);
    matrix flat = matrix_packed(self->parity_result.data, FLAT_ROWS, wide.columns, wide.type);
    double peaks[BLOCKS * THOROUGH_SIDE] = {0};
    nonfinite_entry found;
    lap(self, &(double){0});
    matrix_multiply(flat, matrix_part(self->b, 0, 0, FLAT_ROWS, self->side), wide, false);
    lap(self, &spent->flat);
    scale_survey(self->a, peaks, NULL, &found);
    lap(self, &spent->survey);
    matrix_zero(self->parity_operand);
    for (size_t block = 0; block < BLOCKS; block++)
        encode_add(&self->scheme, BLOCKS, OPERAND_A, block, 0, block_of(self->a, block),
                   self->parity_operand);
    lap(self, &spent->encode);
    matrix_multiply(self->parity_result, self->parity_operand, self->b, false);
    lap(self, &spent->square);
    decode_first_block(self);
    lap(self, &spent->decode);
    trust_loss(self->b, NULL, NULL, 1);
    lap(self, &spent->check);
    clock_sleep(SHORT_SLEEP);
    lap(self, &spent->look);
}

static covey_status time_file(const probe *self, size_t trial, timings *spent, covey_error *error)
{
    size_t bytes = BLOCKS * block_bytes(self);
    double start = clock_now();
    TRY(file_write(self->scratch, trial * bytes, self->a.data, bytes, error));
    TRY(file_publish(self->scratch, error));
    double written = clock_now();
    TRY(file_read(self->scratch, trial * bytes, self->a.data, bytes, error));
    spent->write += written - start;
    spent->read += clock_now() - written;
    return COVEY_OK;
}

/* The lower median, since one mishap must not pick the code. The first trial is cold. */
static timings usual_timings(const timings *trials, size_t count)
{
    double steps[sizeof(timings) / sizeof(double)], seconds[THOROUGH_TRIALS];
    for (size_t step = 0; step < COUNT_OF(steps); step++) {
        for (size_t trial = 1; trial < count; trial++)
            memcpy(&seconds[trial - 1], (const char *)&trials[trial] + step * sizeof *steps,
                   sizeof *steps);
        qsort(seconds, count - 1, sizeof *seconds, doubles_ascending);
        steps[step] = seconds[(count - 2) / 2];
    }
    timings usual;
    memcpy(&usual, steps, sizeof usual);
    return usual;
}

/* The two products are two equations for the time of an operation and that of a packed byte. */
static machine_rates rates_of(const probe *self, timings usual)
{
    double block = (double)block_bytes(self), stack = BLOCKS * block;
    double side = (double)self->side, square_flops = 2 * side * side * side;
    double part = BLOCKS * FLAT_ROWS / side;
    double packing = (usual.flat - part * usual.square) / (stack - part * 2 * block);
    packing = fmin(fmax(packing, usual.flat / stack / 8), usual.square / (4 * block));
    return (machine_rates){.flops = square_flops / (usual.square - packing * 2 * block),
                           .packed_bytes = 1 / packing,
                           .surveyed_bytes = stack / usual.survey,
                           .encoded_bytes = stack / usual.encode,
                           .decoded_bytes = stack / usual.decode,
                           .checked_bytes = block / usual.check,
                           .copied_bytes = stack / usual.copy,
                           .transferred_bytes = stack / usual.read,
                           .written_bytes = stack / usual.write,
                           .flushed_bytes = stack / usual.write,
                           .look_seconds = usual.look};
}

static covey_status run_trials(probe *self, char *stacks, size_t count, machine_rates *rates,
                               covey_error *error)
{
    size_t bytes = BLOCKS * block_bytes(self);
    timings trials[THOROUGH_TRIALS] = {0};
    for (size_t trial = 0; trial < count; trial++) {
        lap(self, &(double){0});
        memset(stacks + trial * bytes, 0, bytes);
        lap(self, &trials[trial].copy);
    }
    for (size_t trial = 0; trial < count; trial++) {
        self->a =
            matrix_packed(stacks + trial * bytes, BLOCKS * self->side, self->side, self->b.type);
        time_arithmetic(self, &trials[trial]);
        TRY(time_file(self, trial, &trials[trial], error));
    }
    timings usual = usual_timings(trials, count);
    *rates = rates_of(self, usual);
    rates->start_seconds = fmax(trials->flat + trials->square - usual.flat - usual.square, 0);
    return COVEY_OK;
}

static covey_status time_flush(const probe *self, machine_rates *rates, covey_error *error)
{
    double start = clock_now();
    if (fsync(self->scratch->descriptor) != 0)
        return FAIL(error, COVEY_FAILED, "cannot write %s: %s", self->scratch->path,
                    strerror(errno));
    rates->flushed_bytes = (double)file_size(self->scratch) / (clock_now() - start);
    return COVEY_OK;
}

/* The root lays out C and opens the operands, and then every rank opens them. */
static covey_status time_opening(const probe *self, machine_rates *rates, covey_error *error)
{
    matrix_writer writer = {.rows = 1, .columns = 1};
    double start = clock_now();
    covey_status status = matrix_create(&writer, self->scratch, "/C", error);
    matrix_writer_close(&writer);
    for (int i = 0; status == COVEY_OK && i < 4; i++) {
        matrix_reader reader = {0};
        status = matrix_open(&reader, &(covey_matrix){.path = self->scratch->path}, false, error);
        matrix_close(&reader);
    }
    rates->start_seconds += clock_now() - start;
    return status;
}

static matrix zero_block(const probe *self, arena *memory)
{
    return matrix_packed(arena_alloc(memory, 1, block_bytes(self)), self->side, self->side,
                         self->scheme.type);
}

covey_status rates_measure(covey_precision type, const file *scratch, bool thorough,
                           machine_rates *rates, covey_error *error)
{
    arena memory = {0};
    probe self = {.scheme = {&code_mds, {BLOCKS, 1, 1}, BLOCKS + 1, type},
                  .side = thorough ? THOROUGH_SIDE : BRIEF_SIDE,
                  .scratch = scratch};
    self.b = zero_block(&self, &memory);
    self.parity_operand = zero_block(&self, &memory);
    self.parity_result = zero_block(&self, &memory);
    size_t trials = thorough ? THOROUGH_TRIALS : BRIEF_TRIALS;
    size_t bytes = trials * BLOCKS * block_bytes(&self);
    char *stacks = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    covey_status status = memory.failed || stacks == MAP_FAILED
                              ? NO_MEMORY(error)
                              : decoder_create(&self.scheme, BLOCKS + 1, &self.decoding, error);
    blas_enter_serial();
    if (status == COVEY_OK)
        status = run_trials(&self, stacks, trials, rates, error);
    blas_leave_serial();
    if (stacks != MAP_FAILED) /* first, since HDF5 crashes if it lacks memory */
        munmap(stacks, bytes);
    if (status == COVEY_OK && thorough)
        status = time_flush(&self, rates, error);
    if (status == COVEY_OK && thorough)
        status = time_opening(&self, rates, error);
    decoder_free(self.decoding);
    arena_release(&memory);
    return status;
}
