/* What a code must define. A new code is a file with one of these, and a row in code.c.
 *
 * Codes are written for complex blocks, and run on real ones. Neighbouring rows of A are the real
 * and imaginary parts of one row, and likewise neighbouring columns of B. One real product of the
 * encoded operands then holds two complex ones, a b and conj(a) b, which together give back all
 * four real products of the parts. So a code solves two systems, the second with A's coefficients
 * conjugated. A's coefficients must be real if m = 1, and B's if n = 1.
 */
#ifndef COVEY_ALGEBRA_KIND_H
#define COVEY_ALGEBRA_KIND_H

#include "coding/algebra/encode.h"

#include <complex.h>

typedef enum { SYSTEM_DIRECT, SYSTEM_CONJUGATE, SYSTEM_COUNT } code_system;

struct code_kind {
    const char *name;
    bool cuts_columns, cuts_rows, cuts_inner; /* whether n, m and p may exceed 1 */
    bool deals_tiles;                         /* a rank takes any number of shares */

    /* Must not shrink as the split grows. For a code with parity it is also the number of unknowns
     * in its equations, and with p = 1 these must be the blocks of C. */
    size_t (*results_needed)(code_split split, size_t ranks);

    /* Optional: the simpler code that this one comes down to for a split, or NULL. */
    const code_kind *(*reduces_to)(code_split split);

    /* The number, (l * m + i) * n + j, of the product that a share is; or NOT_PLAIN. */
    size_t (*plain_product)(const code_scheme *scheme, size_t share);

    /* The rest is for codes with parity. This is asked only about shares that aren't plain. */
    double complex (*coefficient)(const code_scheme *scheme, size_t share, operand side,
                                  size_t outer, size_t inner);

    /* How much of one unknown a share holds, and how much of it a block of C does. */
    double complex (*in_share)(const code_scheme *scheme, code_system system, size_t share,
                               size_t unknown);
    double complex (*in_block)(const code_scheme *scheme, code_system system, size_t block,
                               size_t unknown);

    /* The guard, by precision. */
    double amplification_limit[2];
};

#define NOT_PLAIN SIZE_MAX

static inline size_t split_products(code_split split)
{
    return split.m * split.n * split.p;
}

/* The row that does the work for a scheme. */
const code_kind *scheme_kind(const code_scheme *scheme);

/* For any share, plain ones too. */
double complex scheme_coefficient(const code_scheme *scheme, size_t share, operand side,
                                  size_t outer, size_t inner);

/* A `plain_product` for codes whose first shares are the products in order. */
size_t systematic_product(const code_scheme *scheme, size_t share);

#endif
