#include "coding/product/share.h"

#include "coding/product/band.h"
#include "src/base/arena.h"
#include "src/base/sizes.h"

#include <math.h>

/* A share is summed over stretches of the inner dimension, which bounds both its memory and the
 * time until it sees that it is cancelled. GEMM cuts the dimension finer still, so this is free. */
enum { DEPTH_STEP = 768, PIECE_NUMBERS = 1 << 19 };

/* For what put_facts() adds to its arrays, which would otherwise move the whole result. */
enum { FACTS_ROOM = 128 };

matrix_block share_block(code_split split, matrix_block panel, size_t i, size_t j)
{
    product_shape block = code_block_shape(split, (product_shape){panel.rows, panel.columns, 1});
    size_t row = size_min(i * block.rows, panel.rows);
    size_t column = size_min(j * block.columns, panel.columns);
    return (matrix_block){row, column, size_min(block.rows, panel.rows - row),
                          size_min(block.columns, panel.columns - column)};
}

static matrix numbers_of(const code_scheme *scheme, matrix_block panel, size_t share, void *data)
{
    block_index which;
    if (code_share_is_plain(scheme, share, &which)) {
        matrix_block block = share_block(scheme->split, panel, which.i, which.j);
        return matrix_packed(data, block.rows, block.columns, scheme->type);
    }
    product_shape full =
        code_block_shape(scheme->split, (product_shape){panel.rows, panel.columns, 1});
    return matrix_packed(data, full.rows, full.columns, scheme->type);
}

static void negate(const scale_exponent *exponents, size_t count, scale_exponent *negated)
{
    for (size_t i = 0; i < count; i++)
        negated[i] = (scale_exponent)(exponents[i] == SCALE_ZERO ? SCALE_ZERO : -exponents[i]);
}

/* Scales each row of A by the largest term A(i, k) B(k, j) that it has in the panel, and then each
 * column of B likewise. No entry or term is then above 1, and each line has a term near 1. */
static covey_status scale_by_terms(band *a, band *b, arena *memory, covey_error *error)
{
    size_t inner = a->source->columns;
    scale_exponent *rows = ARENA_ARRAY(memory, scale_exponent, a->lines);
    scale_exponent *columns = ARENA_ARRAY(memory, scale_exponent, b->lines);
    scale_exponent *tops = ARENA_ARRAY(memory, scale_exponent, inner);
    scale_exponent *weights = ARENA_ARRAY(memory, scale_exponent, inner);
    if (memory->failed)
        return NO_MEMORY(error);
    a->exponents = b->exponents = NULL;
    TRY(band_tops(b, NULL, tops, error));
    negate(tops, inner, weights);
    a->inner_exponents = weights;
    TRY(band_tops(a, rows, NULL, error));

    a->exponents = rows;
    a->inner_exponents = NULL;
    TRY(band_tops(a, NULL, tops, error));
    negate(tops, inner, weights);
    a->inner_exponents = tops;
    b->inner_exponents = weights;
    TRY(band_tops(b, columns, NULL, error));
    b->exponents = columns;
    return COVEY_OK;
}

/* A line's own peak stands for its terms only if the other operand weighs all inner indices alike.
 * That is the usual case, in which a band's encoding serves every panel. */
static covey_status prepare_encoding(band *a, band *b, arena *memory, covey_error *error)
{
    control_set_aside(a->control);
    TRY(band_survey(a, error));
    TRY(band_survey(b, error));
    return a->even && b->even ? COVEY_OK : scale_by_terms(a, b, memory, error);
}

static covey_status add_stretch(const band *a, const band *b, size_t share, size_t start,
                                size_t depth, matrix sum, covey_error *error)
{
    matrix left, right;
    void *borrowed[2] = {0};
    covey_status status = band_operand(a, share, start, depth, &left, &borrowed[0], error);
    if (status == COVEY_OK)
        status = band_operand(b, share, start, depth, &right, &borrowed[1], error);
    if (status == COVEY_OK && left.columns > 0) {
        control_resume(a->control);
        matrix_multiply(sum, left, matrix_transpose(right), start > 0);
        control_count_work(a->control, 2 * sum.rows * sum.columns * left.columns);
    } else if (start == 0) {
        matrix_zero(sum);
    }
    stash_return(a->store, borrowed[0]);
    stash_return(b->store, borrowed[1]);
    return status;
}

static covey_status multiply(const band *a, const band *b, size_t share, matrix sum,
                             covey_error *error)
{
    size_t longest = size_max(a->block_lines, b->block_lines);
    size_t step = DEPTH_STEP * size_max(PIECE_NUMBERS / DEPTH_STEP / longest, 1);
    for (size_t start = 0; start < a->block_inner && sum.rows * sum.columns > 0; start += step) {
        TRY(control_step(a->control, error));
        TRY(add_stretch(a, b, share, start, size_min(step, a->block_inner - start), sum, error));
    }
    return COVEY_OK;
}

/* Decoding would spread what isn't finite. Looking at the share finds it at little cost, without
 * reading the operands twice, and whichever shares happen to be computed. */
static covey_status check_finite(band *a, band *b, matrix numbers, covey_error *error)
{
    nonfinite_entry found;
    if (!code_mixes(a->scheme->kind) || scale_survey(numbers, NULL, NULL, &found))
        return COVEY_OK;
    if (!a->findings)
        TRY(band_survey(a, error));
    if (!b->findings)
        TRY(band_survey(b, error));
    return BAD_INPUT(error,
                     "the product overflows %s, and the %s code would spread the infinity to other "
                     "entries. Scale the operands down, or pass --code none.",
                     precision_name(numbers.type), code_name(a->scheme->kind));
}

static void put_facts(buffer *result, const band *of)
{
    buffer_put_f64(result, of->exponents ? 1 : ldexp(1, of->top));
    buffer_put_sized(result, of->kinds, of->kinds ? of->lines * sizeof *of->kinds : 0);
    buffer_put_sized(result, of->exponents, of->exponents ? of->lines * sizeof *of->exponents : 0);
}

static size_t padded_bytes(matrix numbers)
{
    return round_up(numbers.rows * numbers.columns * precision_bytes(numbers.type), sizeof(double));
}

static covey_status compute(band *a, band *b, matrix_block panel, size_t share, arena *memory,
                            buffer *result, covey_error *error)
{
    matrix numbers = numbers_of(a->scheme, panel, share, NULL);
    size_t spare =
        (a->lines + b->lines) * (sizeof(scale_exponent) + sizeof(line_kind)) + FACTS_ROOM;
    numbers.data = buffer_extend(result, padded_bytes(numbers) + spare, 1);
    TRY(buffer_status(result, error));
    result->size -= spare;
    if (!code_share_is_plain(a->scheme, share, NULL))
        TRY(prepare_encoding(a, b, memory, error));
    TRY(multiply(a, b, share, numbers, error));
    TRY(check_finite(a, b, numbers, error));
    put_facts(result, a);
    put_facts(result, b);
    return COVEY_OK;
}

covey_status share_compute(const product_operands *operands, matrix_block panel, size_t share,
                           task_control *control, buffer *result, covey_error *error)
{
    code_scheme scheme = operands->scheme;
    if (share == SHARE_WHOLE_PANEL) {
        scheme = (code_scheme){&code_none, {1, 1, 1}, 1, scheme.type};
        share = 0;
    }
    product_shape block = code_block_shape(
        scheme.split, (product_shape){panel.rows, panel.columns, operands->a.columns});
    band a = {.scheme = &scheme,
              .source = &operands->a,
              .side = OPERAND_A,
              .first = panel.row,
              .lines = panel.rows,
              .block_lines = block.rows,
              .block_inner = block.inner,
              .reused = panel.columns < operands->b.columns,
              .store = operands->store,
              .control = control};
    band b = a;
    b.source = &operands->b;
    b.side = OPERAND_B;
    b.first = panel.column;
    b.lines = panel.columns;
    b.block_lines = block.columns;
    b.reused = panel.rows < operands->a.rows;

    arena memory = {0};
    covey_status status = compute(&a, &b, panel, share, &memory, result, error);
    stash_return(operands->store, a.findings);
    stash_return(operands->store, b.findings);
    arena_release(&memory);
    return status;
}

static const void *take_array(cursor *in)
{
    cursor items = cursor_sized(in);
    return items.left > 0 ? items.next : NULL;
}

static line_facts take_facts(cursor *in)
{
    line_facts facts = {.peak = cursor_f64(in)};
    facts.kinds = take_array(in);
    facts.exponents = take_array(in);
    return facts;
}

share_result share_unpack(const code_scheme *scheme, matrix_block panel, size_t share,
                          const buffer *result)
{
    share_result unpacked = {.numbers = numbers_of(scheme, panel, share, result->data)};
    cursor in = cursor_over(result);
    cursor_take(&in, padded_bytes(unpacked.numbers), 1);
    unpacked.rows = take_facts(&in);
    unpacked.columns = take_facts(&in);
    return unpacked;
}
