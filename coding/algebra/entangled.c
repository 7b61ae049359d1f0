/* The entangled polynomial code: any p m n + p - 1 shares give C. No share is plain.
 *
 * At a share's point z, A(i, l) has the coefficient D_l(z) z^(p i), and B(l, j) has
 * D_l(z) z^(p m j). The D_l are real, orthonormal on the circle, and their products have
 * frequencies below p. So block (i, j) of C is alone at the frequency p (m j + i) of a share, and
 * at p (m j - i) once A's coefficients are conjugated. The textbook's powers z^l and z^-l in place
 * of D_l would not survive that conjugation, and would take complex arithmetic.
 */
#include "coding/algebra/circle.h"
#include "coding/algebra/code.h"

#include <math.h>

static size_t results_needed(code_split split, size_t ranks)
{
    (void)ranks;
    return split_products(split) + split.p - 1;
}

/* These have the same thresholds, and are systematic. */
static const code_kind *reduces_to(code_split split)
{
    if (split.p == 1)
        return &code_polynomial;
    return split.m * split.n == 1 ? &code_matdot : NULL;
}

static size_t plain_product(const code_scheme *scheme, size_t share)
{
    (void)scheme, (void)share;
    return NOT_PLAIN;
}

static double position_of(const code_scheme *scheme, size_t share)
{
    return share < scheme->shares ? (double)circle_scatter(share, scheme->shares)
                                  : circle_extra_position(share, scheme->shares);
}

/* D_l: the Dirichlet kernel of p terms, centred l / p of the way around the circle. */
static double dirichlet(const code_scheme *scheme, double position, size_t l)
{
    size_t p = scheme->split.p;
    double distance = position * (double)p - (double)(l * scheme->shares), sum = 0;
    for (size_t term = 0; term < p; term++) {
        double twice_frequency = (double)(2 * term + 1) - (double)p;
        sum += creal(circle_point(twice_frequency * distance, 2 * p * scheme->shares));
    }
    return sum / sqrt((double)p);
}

static double complex coefficient(const code_scheme *scheme, size_t share, operand side,
                                  size_t outer, size_t inner)
{
    double position = position_of(scheme, share);
    size_t frequency = scheme->split.p * (side == OPERAND_A ? outer : scheme->split.m * outer);
    return dirichlet(scheme, position, inner) *
           circle_point((double)frequency * position, scheme->shares);
}

/* The unknowns are the frequencies from the lowest up. */
static double frequency_of(code_split split, code_system system, size_t unknown)
{
    size_t negative = (system == SYSTEM_CONJUGATE ? split.p * split.m : split.p) - 1;
    return (double)unknown - (double)negative;
}

static double complex in_share(const code_scheme *scheme, code_system system, size_t share,
                               size_t unknown)
{
    double frequency = frequency_of(scheme->split, system, unknown);
    return circle_point(frequency * position_of(scheme, share), scheme->shares);
}

static double complex in_block(const code_scheme *scheme, code_system system, size_t block,
                               size_t unknown)
{
    code_split split = scheme->split;
    size_t i = block / split.n, j = block % split.n;
    double of_a = (double)(split.p * i), of_b = (double)(split.p * split.m * j);
    double own = system == SYSTEM_CONJUGATE ? of_b - of_a : of_b + of_a;
    return frequency_of(split, system, unknown) == own;
}

const code_kind code_entangled = {
    .name = "entangled",
    .cuts_rows = true,
    .cuts_columns = true,
    .cuts_inner = true,
    .results_needed = results_needed,
    .reduces_to = reduces_to,
    .plain_product = plain_product,
    .coefficient = coefficient,
    .in_share = in_share,
    .in_block = in_block,
    .amplification_limit = {[COVEY_FLOAT64] = 5000, [COVEY_FLOAT32] = 200},
};
