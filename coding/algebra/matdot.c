/* The MatDot code: C is the sum of p products, and any 2 p - 1 shares give it.
 *
 * Each share has a point on a circle. The operands are the trigonometric polynomials that take the
 * values A(l) and B(l) at the points of the first p shares, so all coefficients are real and those
 * p shares suffice alone. The product has frequencies below p, which are the unknowns.
 */
#include "coding/algebra/circle.h"
#include "coding/algebra/code.h"

#include <math.h>

static size_t results_needed(code_split split, size_t ranks)
{
    (void)ranks;
    return 2 * split.p - 1;
}

/* The plain shares are spread evenly over the steps of the circle, and parity fills the rest. */
static double position_of(const code_scheme *scheme, size_t share)
{
    size_t p = scheme->split.p, steps = scheme->shares;
    if (share >= steps)
        return circle_extra_position(share, steps);
    size_t position = share < p ? share * steps / p : circle_scatter(share - p, steps - p);
    for (size_t l = 0; share >= p && l < p; l++)
        position += l * steps / p <= position;
    return (double)position;
}

/* Lagrange's product. Its exponent is kept apart, since it strays far from 0 on the way. */
static double complex coefficient(const code_scheme *scheme, size_t share, operand side,
                                  size_t outer, size_t inner)
{
    (void)side, (void)outer;
    double here = position_of(scheme, share), own = position_of(scheme, inner), value = 1;
    int exponent = 0;
    for (size_t l = 0; l < scheme->split.p; l++) {
        if (l == inner)
            continue;
        double other = position_of(scheme, l);
        double ratio = cimag(circle_point(here - other, 2 * scheme->shares)) /
                       cimag(circle_point(own - other, 2 * scheme->shares));
        int shift;
        value = frexp(value * ratio, &shift);
        exponent += shift;
    }
    return ldexp(value, exponent);
}

static double complex in_share(const code_scheme *scheme, code_system system, size_t share,
                               size_t unknown)
{
    (void)system;
    double frequency = (double)unknown - (double)(scheme->split.p - 1);
    return circle_point(frequency * position_of(scheme, share), scheme->shares);
}

static double complex in_block(const code_scheme *scheme, code_system system, size_t block,
                               size_t unknown)
{
    (void)block;
    double complex sum = 0;
    for (size_t l = 0; l < scheme->split.p; l++)
        sum += in_share(scheme, system, l, unknown);
    return sum;
}

const code_kind code_matdot = {
    .name = "matdot",
    .cuts_inner = true,
    .results_needed = results_needed,
    .plain_product = systematic_product,
    .coefficient = coefficient,
    .in_share = in_share,
    .in_block = in_block,
    .amplification_limit = {[COVEY_FLOAT64] = 5000, [COVEY_FLOAT32] = 200},
};
