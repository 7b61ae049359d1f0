#include "coding/product/assembly.h"

#include "coding/algebra/trust.h"
#include "src/base/arena.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

/* Sums this many times the smallest normal number have lost nothing to underflow in their terms. */
static const double UNDERFLOW_MARGIN = 0x1p10;

static matrix_block block_at(const assembly *gathered, size_t index)
{
    code_split split = gathered->scheme->split;
    return share_block(split, gathered->panel, index / split.n, index % split.n);
}

static covey_status store(const assembly *gathered, matrix_block block, matrix numbers,
                          covey_error *error)
{
    const product_target *target = gathered->target;
    if (block.rows == 0 || block.columns == 0)
        return COVEY_OK;
    block.row += gathered->panel.row;
    block.column += gathered->panel.column;
    if (target->file)
        return matrix_write(target->file, block.row, block.column, numbers, error);
    matrix_copy(matrix_window(target->array, block), numbers);
    return COVEY_OK;
}

static share_result unpack(const assembly *gathered, size_t share)
{
    return share_unpack(gathered->scheme, gathered->panel, share, &gathered->results[share]);
}

covey_status assembly_add(assembly *gathered, size_t share, buffer *result, bool *ready,
                          covey_error *error)
{
    const code_scheme *scheme = gathered->scheme;
    if (!gathered->solver)
        TRY(decoder_create(scheme, scheme->shares, &gathered->solver, error));
    if (!gathered->results && !(gathered->results = calloc(scheme->shares, sizeof(buffer))))
        return NO_MEMORY(error);
    gathered->results[share] = buffer_take(result);
    matrix numbers = unpack(gathered, share).numbers;
    *ready = decoder_offer(gathered->solver, share, numbers);

    block_index which;
    if (scheme->split.p > 1 || !code_share_is_plain(scheme, share, &which))
        return COVEY_OK;
    return store(gathered, share_block(scheme->split, gathered->panel, which.i, which.j), numbers,
                 error);
}

typedef void scaler(matrix block, const scale_exponent *rows, const scale_exponent *columns);

static void rescale(scaler *scale, share_result scaled, matrix_block block, matrix numbers)
{
    if (scaled.rows.exponents || scaled.columns.exponents)
        scale(numbers, lines_from(scaled.rows, block.row).exponents,
              lines_from(scaled.columns, block.column).exponents);
}

/* Scales the plain shares as the encoded ones are, and returns one of the latter if there is. */
static share_result match_scales(const assembly *gathered)
{
    const code_scheme *scheme = gathered->scheme;
    share_result encoded = {0};
    block_index which;
    for (size_t share = 0; share < scheme->shares; share++)
        if (gathered->results[share].data && !code_share_is_plain(scheme, share, NULL))
            encoded = unpack(gathered, share);
    for (size_t share = 0; share < scheme->shares; share++)
        if (gathered->results[share].data && code_share_is_plain(scheme, share, &which))
            rescale(scale_down, encoded,
                    share_block(scheme->split, gathered->panel, which.i, which.j),
                    unpack(gathered, share).numbers);
    return encoded;
}

static double level_of_shares(const assembly *gathered)
{
    double level = 0;
    for (size_t share = 0; share < gathered->scheme->shares; share++)
        if (gathered->results[share].data && !code_share_is_plain(gathered->scheme, share, NULL))
            level = fmax(level, trust_level(unpack(gathered, share).numbers));
    return level;
}

static int least_exponent(const scale_exponent *exponents, size_t count)
{
    int least = exponents ? INT16_MAX : 0;
    for (size_t i = 0; exponents && i < count; i++)
        if (exponents[i] != SCALE_ZERO && exponents[i] < least)
            least = exponents[i];
    return least;
}

/* Plain shares are computed unscaled, so they may have lost what the encoded ones still hold. */
static bool may_underflow(const assembly *gathered, share_result scaled, double level)
{
    int least = least_exponent(scaled.rows.exponents, gathered->panel.rows) +
                least_exponent(scaled.columns.exponents, gathered->panel.columns);
    double smallest = gathered->scheme->type == COVEY_FLOAT32 ? FLT_MIN : DBL_MIN;
    return level > 0 && ldexp(level, least) < UNDERFLOW_MARGIN * smallest;
}

/* Scales a decoded block back, and returns its trust_loss(). Where infinities go is left to GEMM.
 */
static double restore(share_result scaled, matrix_block block, matrix numbers, double level,
                      double noise)
{
    line_facts rows = lines_from(scaled.rows, block.row);
    line_facts columns = lines_from(scaled.columns, block.column);
    if (!whole_is_certain(numbers, rows, columns, noise))
        return INFINITY;
    double loss = trust_loss(numbers, rows.exponents, columns.exponents, level);
    rescale(scale_up, scaled, block, numbers);
    whole_round(numbers, rows.kinds, columns.kinds);
    nonfinite_entry found;
    return scale_survey(numbers, NULL, NULL, &found) ? loss : INFINITY;
}

static covey_status decode_missing(assembly *gathered, double noise, arena *memory, double *loss,
                                   covey_error *error)
{
    const code_scheme *scheme = gathered->scheme;
    size_t count = scheme->split.m * scheme->split.n, missing = 0;
    matrix *blocks = ARENA_ARRAY(memory, matrix, count);
    for (size_t i = 0; blocks && i < count; i++) {
        if (scheme->split.p == 1 && decoder_has_plain(gathered->solver, i))
            continue;
        matrix_block block = block_at(gathered, i);
        void *room = arena_alloc(memory, block.rows * block.columns, precision_bytes(scheme->type));
        blocks[i] = matrix_packed(room, block.rows, block.columns, scheme->type);
        missing++;
    }
    if (!blocks || memory->failed)
        return NO_MEMORY(error);
    if (missing == 0)
        return COVEY_OK;
    share_result scaled = match_scales(gathered);
    decoder_decode(gathered->solver, blocks);
    double level = level_of_shares(gathered);
    if (may_underflow(gathered, scaled, level))
        *loss = INFINITY;
    for (size_t i = 0; i < count && isfinite(*loss); i++) {
        if (!blocks[i].data)
            continue;
        *loss = fmax(*loss, restore(scaled, block_at(gathered, i), blocks[i], level, noise));
        TRY(store(gathered, block_at(gathered, i), blocks[i], error));
    }
    return COVEY_OK;
}

covey_status assembly_finish(assembly *gathered, size_t inner, decode_report *report,
                             covey_error *error)
{
    *report = decoder_report(gathered->solver, inner);
    arena memory = {0};
    double loss = 1, noise = report->decoded_blocks > 0 ? whole_noise(*report, inner) : 0;
    covey_status status = decode_missing(gathered, noise, &memory, &loss, error);
    report->error_estimate *= loss;
    arena_release(&memory);
    return status;
}

covey_status assembly_replace(const assembly *gathered, const buffer *result, covey_error *error)
{
    matrix_block whole = {0, 0, gathered->panel.rows, gathered->panel.columns};
    return store(gathered, whole,
                 matrix_packed(result->data, whole.rows, whole.columns, gathered->scheme->type),
                 error);
}

void assembly_release(assembly *gathered)
{
    for (size_t share = 0; gathered->results && share < gathered->scheme->shares; share++)
        buffer_release(&gathered->results[share]);
    free(gathered->results);
    decoder_free(gathered->solver);
    gathered->results = NULL;
    gathered->solver = NULL;
}
