#include "coding/algebra/decoder.h"

#include "coding/algebra/mixer.h"
#include "coding/algebra/solver.h"
#include "src/base/sizes.h"

#include <math.h>

struct decoder {
    arena memory;
    code_scheme scheme;
    size_t share_limit;

    /* The shares in hand, in order of arrival, without copies of one plain product. */
    size_t *shares;
    matrix *results;
    size_t held;
    size_t *place_of; /* by slot_of(): the place in `shares`, or NOT_HELD */

    bool ready;
    size_t *missing; /* blocks that plain shares don't give */
    size_t missing_count;
    double amplification;

    solver equations;
    mixer sums;
    matrix *inputs, *outputs;
};

covey_status decoder_create(const code_scheme *scheme, size_t share_limit, decoder **created,
                            covey_error *error)
{
    arena memory = {0};
    code_split split = scheme->split;
    size_t limit = size_max(size_max(share_limit, scheme->shares), split_products(split));
    decoder draft = {.scheme = *scheme, .share_limit = limit};
    draft.shares = ARENA_ARRAY(&memory, size_t, limit);
    draft.results = ARENA_ARRAY(&memory, matrix, limit);
    draft.place_of = ARENA_ARRAY(&memory, size_t, limit);
    draft.missing = ARENA_ARRAY(&memory, size_t, split.m * split.n);
    draft.inputs = ARENA_ARRAY(&memory, matrix, split.p);
    draft.outputs = ARENA_ARRAY(&memory, matrix, split.m * split.n);
    if (scheme_kind(scheme)->coefficient) {
        solver_init(&draft.equations, scheme, limit, &memory);
        mixer_init(&draft.sums, split, limit, draft.equations.most_blocks, &memory);
    }
    *created = ARENA_ARRAY(&memory, decoder, 1);
    if (memory.failed) {
        arena_release(&memory);
        *created = NULL;
        return NO_MEMORY(error);
    }
    draft.memory = memory;
    **created = draft;
    decoder_reset(*created);
    return COVEY_OK;
}

void decoder_free(decoder *state)
{
    if (!state)
        return;
    arena memory = state->memory;
    arena_release(&memory);
}

/* Copies of a plain product have one slot, that of its first share. */
static size_t slot_of(const decoder *state, size_t share)
{
    size_t product = scheme_kind(&state->scheme)->plain_product(&state->scheme, share);
    return product == NOT_PLAIN ? share : product;
}

void decoder_reset(decoder *state)
{
    for (size_t slot = 0; slot < state->share_limit; slot++)
        state->place_of[slot] = NOT_HELD;
    state->held = 0;
    state->ready = false;
}

/* The place of term `l` of a block among the shares in hand, or NOT_HELD. */
static size_t place_of_term(const decoder *state, size_t block, size_t l)
{
    size_t product = l * state->scheme.split.m * state->scheme.split.n + block;
    return code_share_is_plain(&state->scheme, product, NULL) ? state->place_of[product] : NOT_HELD;
}

bool decoder_has_plain(const decoder *state, size_t block)
{
    for (size_t l = 0; l < state->scheme.split.p; l++)
        if (place_of_term(state, block, l) == NOT_HELD)
            return false;
    return true;
}

static bool passes_guard(decoder *state)
{
    const code_kind *kind = scheme_kind(&state->scheme);
    code_split split = state->scheme.split;
    if (state->held < split_products(split))
        return false;
    state->missing_count = 0;
    for (size_t block = 0; block < split.m * split.n; block++)
        if (!decoder_has_plain(state, block))
            state->missing[state->missing_count++] = block;
    state->amplification = 1;
    if (state->missing_count == 0)
        return true;
    decode_problem problem = {state->shares, state->held, state->missing, state->missing_count};
    state->amplification = solver_run(&state->equations, &problem);
    return state->amplification <= kind->amplification_limit[state->scheme.type];
}

bool decoder_offer(decoder *state, size_t share, matrix result)
{
    size_t slot = slot_of(state, share);
    if (state->ready || slot >= state->share_limit || state->place_of[slot] != NOT_HELD)
        return state->ready;
    state->place_of[slot] = state->held;
    state->shares[state->held] = share;
    state->results[state->held++] = result;
    state->ready = passes_guard(state);
    return state->ready;
}

bool decoder_is_ready(const decoder *state)
{
    return state->ready;
}

/* Pretends that the absent shares arrive in order, then takes them back. */
size_t decoder_wanted(decoder *state, size_t *shares)
{
    if (state->ready)
        return 0;
    size_t real = state->held;
    for (size_t share = 0; share < state->share_limit && !state->ready; share++)
        decoder_offer(state, share, (matrix){0});
    size_t count = state->held - real;
    for (size_t w = 0; w < count; w++) {
        shares[w] = state->shares[real + w];
        state->place_of[slot_of(state, shares[w])] = NOT_HELD;
    }
    state->held = real;
    state->ready = false;
    return count;
}

/* Independent roundings add in squares. A GEMM sums a few hundred terms at a time, and then those
 * sums. */
double decoder_plain_error(covey_precision type, size_t length)
{
    return precision_roundoff(type) *
           sqrt(4 + fmin((double)length, 512) / 4 + (double)length / 1024);
}

/* Encoding sums the blocks of each operand. */
decode_report decoder_report(const decoder *state, size_t inner)
{
    code_split split = state->scheme.split;
    covey_precision type = state->scheme.type;
    size_t encoding_sums = state->missing_count > 0 ? (split.m + split.n) * split.p : 0;
    double share_error = hypot(decoder_plain_error(type, divide_up(inner, split.p)),
                               precision_roundoff(type) * sqrt((double)encoding_sums));
    return (decode_report){state->missing_count, state->amplification,
                           state->amplification * share_error};
}

static void assemble_plain(decoder *state, size_t block, matrix target)
{
    size_t terms = state->scheme.split.p;
    for (size_t l = 0; l < terms; l++)
        state->inputs[l] = state->results[place_of_term(state, block, l)];
    if (terms > 1) {
        mixer_begin(&state->sums, terms, 1);
        for (size_t l = 0; l < terms; l++)
            mixer_weigh(&state->sums, 0, l, 1, 1);
        mixer_run(&state->sums, state->inputs, &target);
    } else if (target.data != state->inputs[0].data) {
        matrix_copy(target, state->inputs[0]);
    }
}

static void recover_missing(decoder *state, const matrix *blocks)
{
    double complex *const *weights = state->equations.weights;
    size_t count = 0;
    for (size_t b = 0; b < state->missing_count; b++)
        count += blocks[state->missing[b]].data != NULL;
    mixer_begin(&state->sums, state->held, count);
    for (size_t b = 0, output = 0; b < state->missing_count; b++) {
        if (!blocks[state->missing[b]].data)
            continue;
        for (size_t place = 0, w = b * state->held; place < state->held; place++, w++)
            mixer_weigh(&state->sums, output, place, weights[SYSTEM_DIRECT][w],
                        weights[SYSTEM_CONJUGATE][w]);
        state->outputs[output++] = blocks[state->missing[b]];
    }
    mixer_run(&state->sums, state->results, state->outputs);
}

void decoder_decode(decoder *state, const matrix *blocks)
{
    for (size_t block = 0; block < state->scheme.split.m * state->scheme.split.n; block++)
        if (blocks[block].data && decoder_has_plain(state, block))
            assemble_plain(state, block, blocks[block]);
    if (state->missing_count > 0)
        recover_missing(state, blocks);
}
