#include "coding/product/assembly.h"

#include "coding/algebra/trust.h"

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

static share_result unpack(const assembly *gathered, size_t share)
{
    return share_unpack(gathered->scheme, gathered->panel, share, &gathered->results[share]);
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

/* Copies the blocks that came as they are, and leaves in `blocks` those that did not. */
static size_t place_plain_blocks(const assembly *gathered, matrix numbers, matrix *blocks)
{
    const code_scheme *scheme = gathered->scheme;
    size_t missing = scheme->split.m * scheme->split.n;
    for (size_t i = 0; i < missing; i++)
        blocks[i] = matrix_window(numbers, block_at(gathered, i));
    for (size_t share = 0; scheme->split.p == 1 && share < scheme->shares; share++) {
        block_index which;
        if (!gathered->results[share].data || !code_share_is_plain(scheme, share, &which))
            continue;
        matrix *block = &blocks[which.i * scheme->split.n + which.j];
        matrix_copy(*block, unpack(gathered, share).numbers);
        block->data = NULL;
        missing--;
    }
    return missing;
}

/* Returns the worst trust_loss(). */
static double decode_missing(const assembly *gathered, decoder *solver, const matrix *blocks,
                             double noise)
{
    share_result scaled = match_scales(gathered);
    decoder_decode(solver, blocks);
    double level = level_of_shares(gathered);
    double loss = may_underflow(gathered, scaled, level) ? INFINITY : 1;
    code_split split = gathered->scheme->split;
    for (size_t i = 0; i < split.m * split.n && isfinite(loss); i++)
        if (blocks[i].data)
            loss = fmax(loss, restore(scaled, block_at(gathered, i), blocks[i], level, noise));
    return loss;
}

static decode_report decode(const assembly *gathered, decoder *solver, matrix numbers,
                            matrix *blocks)
{
    for (size_t share = 0; share < gathered->scheme->shares; share++)
        if (gathered->results[share].data)
            decoder_offer(solver, share, unpack(gathered, share).numbers);
    if (!decoder_is_ready(solver)) /* by the root's rounding it was */
        return (decode_report){.error_estimate = INFINITY};
    decode_report report = decoder_report(solver, gathered->inner);
    double noise = report.decoded_blocks > 0 ? whole_noise(report, gathered->inner) : 0;
    if (place_plain_blocks(gathered, numbers, blocks) > 0)
        report.error_estimate *= decode_missing(gathered, solver, blocks, noise);
    return report;
}

covey_status assembly_decode(const assembly *gathered, matrix numbers, decode_report *report,
                             covey_error *error)
{
    const code_scheme *scheme = gathered->scheme;
    decoder *solver;
    TRY(decoder_create(scheme, scheme->shares, &solver, error));
    matrix *blocks = calloc(scheme->split.m * scheme->split.n, sizeof *blocks);
    covey_status status = blocks ? COVEY_OK : NO_MEMORY(error);
    if (blocks)
        *report = decode(gathered, solver, numbers, blocks);
    free(blocks);
    decoder_free(solver);
    return status;
}
