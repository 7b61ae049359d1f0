/* The polynomial code, and the MDS code as its case n = 1: any m n shares give C.
 *
 * The first m n shares are the blocks of C. The others have coefficients of modulus 1 and random
 * phase, which keeps the threshold of the textbook code without its Vandermonde matrices.
 */
#include "coding/algebra/circle.h"
#include "coding/algebra/code.h"
#include "src/base/random.h"

static size_t results_needed(code_split split, size_t ranks)
{
    (void)ranks;
    return split.m * split.n;
}

/* The second parity is the first, with block (i, j) turned by i + m j steps of a circle of m n.
 * Any two blocks are then told apart, where random phases would now and then nearly coincide. */
static double complex coefficient(const code_scheme *scheme, size_t share, operand side,
                                  size_t outer, size_t inner)
{
    (void)inner;
    size_t m = scheme->split.m, n = scheme->split.n, parity = share - m * n;
    if ((side == OPERAND_A ? m : n) == 1)
        return 1;
    uint64_t seed = random_derive(parity == 1 ? 0 : parity, side);
    double complex phase = circle_point(random_fraction(random_derive(seed, outer)), 1);
    if (parity == 1)
        phase *= circle_point((double)(side == OPERAND_A ? outer : m * outer), m * n);
    return phase;
}

static double complex in_share(const code_scheme *scheme, code_system system, size_t share,
                               size_t unknown)
{
    size_t n = scheme->split.n;
    double complex a = scheme_coefficient(scheme, share, OPERAND_A, unknown / n, 0);
    double complex b = scheme_coefficient(scheme, share, OPERAND_B, unknown % n, 0);
    return (system == SYSTEM_CONJUGATE ? conj(a) : a) * b;
}

static double complex in_block(const code_scheme *scheme, code_system system, size_t block,
                               size_t unknown)
{
    (void)scheme, (void)system;
    return block == unknown;
}

static const code_kind *always_polynomial(code_split split)
{
    (void)split;
    return &code_polynomial;
}

const code_kind code_polynomial = {
    .name = "polynomial",
    .cuts_rows = true,
    .cuts_columns = true,
    .results_needed = results_needed,
    .plain_product = systematic_product,
    .coefficient = coefficient,
    .in_share = in_share,
    .in_block = in_block,
    .amplification_limit = {[COVEY_FLOAT64] = 350, [COVEY_FLOAT32] = 200},
};

const code_kind code_mds = {
    .name = "mds",
    .cuts_rows = true,
    .results_needed = results_needed,
    .reduces_to = always_polynomial,
};
