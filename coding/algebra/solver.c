#include "coding/algebra/solver.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <lapacke.h>
#include <math.h>

void solver_init(solver *state, const code_scheme *scheme, size_t share_limit, arena *memory)
{
    code_split split = scheme->split;
    size_t unknowns = code_results_needed(scheme->kind, split, scheme->shares);
    size_t equations = split.p == 1 ? share_limit - unknowns : share_limit;
    size_t blocks = size_min(split.m * split.n, equations);
    *state = (solver){.scheme = *scheme, .unknown_count = unknowns, .most_blocks = blocks};
    for (size_t s = 0; s < SYSTEM_COUNT; s++)
        state->weights[s] = ARENA_ARRAY(memory, double complex, size_product(blocks, share_limit));
    state->noise = ARENA_ARRAY(memory, double, share_limit);
    state->holder = ARENA_ARRAY(memory, size_t, unknowns);
    state->equations = ARENA_ARRAY(memory, size_t, share_limit);
    /* OpenBLAS's complex kernels read a little past a matrix, so each gets a spare column. */
    state->system = ARENA_ARRAY(memory, double complex,
                                size_product(size_min(unknowns, equations) + 1, equations + 1));
    state->solutions = ARENA_ARRAY(memory, double complex, size_product(blocks + 1, equations + 1));
}

static double squared(double complex z)
{
    return creal(z) * creal(z) + cimag(z) * cimag(z);
}

static double squared_coefficients(const code_scheme *scheme, size_t share, operand side)
{
    double sum = 0;
    for (size_t outer = 0; outer < (side == OPERAND_A ? scheme->split.m : scheme->split.n); outer++)
        for (size_t inner = 0; inner < scheme->split.p; inner++)
            sum += squared(scheme_coefficient(scheme, share, side, outer, inner));
    return sum;
}

/* The size of a share's rounding errors, where a plain share's is 1. */
static double noise_of(solver *state, size_t share)
{
    if (state->noise[share] == 0 && code_share_is_plain(&state->scheme, share, NULL))
        state->noise[share] = 1;
    if (state->noise[share] == 0)
        state->noise[share] = sqrt(squared_coefficients(&state->scheme, share, OPERAND_A) *
                                   squared_coefficients(&state->scheme, share, OPERAND_B));
    return state->noise[share];
}

/* Fills `holder` and `equations`, and returns the number of equations. */
static size_t sort_shares(solver *state, const decode_problem *problem)
{
    const code_scheme *scheme = &state->scheme;
    size_t count = 0;
    for (size_t u = 0; u < state->unknown_count; u++)
        state->holder[u] = NOT_HELD;
    for (size_t place = 0; place < problem->share_count; place++) {
        size_t product = scheme_kind(scheme)->plain_product(scheme, problem->shares[place]);
        if (scheme->split.p == 1 && product != NOT_PLAIN)
            state->holder[product] = place;
        else
            state->equations[count++] = place;
    }
    return count;
}

/* With each equation divided by its noise, the solution of least norm is the least noisy. */
static bool weigh_equations(solver *state, const decode_problem *problem, code_system system,
                            size_t count)
{
    const code_scheme *scheme = &state->scheme;
    const code_kind *kind = scheme_kind(scheme);
    size_t open = state->unknown_count - (problem->share_count - count);
    for (size_t u = 0, row = 0; u < state->unknown_count; u++) {
        if (state->holder[u] != NOT_HELD)
            continue;
        for (size_t e = 0; e < count; e++) {
            size_t share = problem->shares[state->equations[e]];
            state->system[e * open + row] =
                kind->in_share(scheme, system, share, u) / noise_of(state, share);
        }
        for (size_t b = 0; b < problem->block_count; b++)
            state->solutions[b * count + row] =
                kind->in_block(scheme, system, problem->blocks[b], u);
        row++;
    }
    for (size_t b = 0; b < problem->block_count; b++)
        for (size_t row = open; row < count; row++)
            state->solutions[b * count + row] = 0;

    blas_enter_serial();
    lapack_int failure = LAPACKE_zgels(LAPACK_COL_MAJOR, 'N', (lapack_int)open, (lapack_int)count,
                                       (lapack_int)problem->block_count, state->system,
                                       (lapack_int)open, state->solutions, (lapack_int)count);
    blas_leave_serial();

    for (size_t b = 0; b < problem->block_count; b++)
        for (size_t e = 0; e < count; e++) {
            size_t place = state->equations[e];
            state->weights[system][b * problem->share_count + place] =
                state->solutions[b * count + e] / noise_of(state, problem->shares[place]);
        }
    return failure == 0;
}

/* The plain shares take away what the equations bring in of them. */
static void weigh_plain_shares(solver *state, const decode_problem *problem, code_system system,
                               size_t count)
{
    const code_scheme *scheme = &state->scheme;
    double complex *weights = state->weights[system];
    size_t stride = problem->share_count;
    for (size_t u = 0; u < state->unknown_count; u++) {
        size_t holder = state->holder[u];
        if (holder == NOT_HELD)
            continue;
        for (size_t b = 0; b < problem->block_count; b++)
            weights[b * stride + holder] = 0;
        for (size_t e = 0; e < count; e++) {
            size_t place = state->equations[e];
            double complex amount =
                scheme_kind(scheme)->in_share(scheme, system, problem->shares[place], u);
            for (size_t b = 0; b < problem->block_count; b++)
                weights[b * stride + holder] -= weights[b * stride + place] * amount;
        }
    }
}

/* With real coefficients on either side, the second system is the first or its conjugate. */
static void mirror_weights(solver *state, size_t count)
{
    for (size_t w = 0; w < count; w++) {
        double complex direct = state->weights[SYSTEM_DIRECT][w];
        bool real_b = state->scheme.split.n == 1;
        state->weights[SYSTEM_CONJUGATE][w] = real_b ? conj(direct) : direct;
    }
}

/* The worst block counts, not the mean: it may hold the rows that dominate C once unscaled. */
static double amplification(solver *state, const decode_problem *problem)
{
    double worst = 0;
    for (size_t b = 0, w = 0; b < problem->block_count; b++) {
        double variance = 0;
        for (size_t place = 0; place < problem->share_count; place++, w++) {
            double noise = noise_of(state, problem->shares[place]);
            for (size_t s = 0; s < SYSTEM_COUNT; s++)
                variance += squared(state->weights[s][w] * noise) / SYSTEM_COUNT;
        }
        worst = fmax(worst, isnan(variance) ? INFINITY : variance);
    }
    return sqrt(worst / (double)state->scheme.split.p);
}

double solver_run(solver *state, const decode_problem *problem)
{
    if (problem->share_count < state->unknown_count)
        return INFINITY;
    size_t count = sort_shares(state, problem);
    bool both = state->scheme.split.m > 1 && state->scheme.split.n > 1;
    for (size_t s = 0; s < (both ? SYSTEM_COUNT : 1); s++) {
        if (!weigh_equations(state, problem, (code_system)s, count))
            return INFINITY;
        weigh_plain_shares(state, problem, (code_system)s, count);
    }
    if (!both)
        mirror_weights(state, problem->block_count * problem->share_count);
    return amplification(state, problem);
}
