/* The table of codes for C = A B. A new code is a file with a code_kind, and a row in code.c.
 *
 * A is cut into m x p blocks and B into p x n. A share is one combination of A's blocks times one
 * combination of B's, so it costs one product of blocks. Enough shares give all m x n blocks of C.
 */
#ifndef COVEY_ALGEBRA_CODE_H
#define COVEY_ALGEBRA_CODE_H

#include "coding/algebra/matrix.h"
#include "src/base/error.h"

#include <complex.h>

typedef struct {
    size_t m, n, p;
} code_split;

/* A is rows x inner, and B is inner x columns. */
typedef struct {
    size_t rows, columns, inner;
} product_shape;

typedef enum { OPERAND_A, OPERAND_B } operand;

typedef struct code_kind code_kind;

extern const code_kind code_mds, code_polynomial, code_matdot, code_entangled, code_replicate,
    code_none;

/* The rows in turn, then NULL. */
const code_kind *code_at(size_t index);
const char *code_name(const code_kind *kind);

/* NULL if there is none of that name. */
const code_kind *code_find(const char *name);

/* How many of the first `ranks` shares always determine C. Fewer may do: see decoder.h. */
size_t code_results_needed(const code_kind *kind, code_split split, size_t ranks);

/* All that encoders and decoders must agree on. It owns nothing, and the split must have passed
 * code_check_split(). Shares are numbered from 0; those from `shares` on exist as well, without
 * end, but the code is tuned for the first `shares`. */
typedef struct {
    const code_kind *kind;
    code_split split;
    size_t shares; /* usually the number of ranks */
    covey_precision type;
} code_scheme;

/* Block (i, l) of A starts at row i * rows and column l * inner of this shape, and likewise for B
 * and C. The last blocks may be ragged or empty.
 *
 * Complex coefficients act on neighbouring pairs of A's rows if m > 1, and of B's columns if n > 1,
 * so these sides are even. Any window of the blocks that starts and ends between pairs is a code
 * word of its own, which is how to cut panels. */
product_shape code_block_shape(code_split split, product_shape whole);

typedef struct {
    size_t i, j, l;
} block_index;

/* Whether `share` is just A(i, l) B(l, j), which needs no encoding, and if so which. In all codes
 * but the entangled one, share (l * m + i) * n + j is that product. `which` may be NULL. */
bool code_share_is_plain(const code_scheme *scheme, size_t share, block_index *which);

typedef enum { SYSTEM_DIRECT, SYSTEM_CONJUGATE, SYSTEM_COUNT } code_system;

/* A row of the table.
 *
 * Codes are written for complex blocks, and run on real ones. Neighbouring rows of A are the real
 * and imaginary parts of one row, and likewise neighbouring columns of B. One real product of the
 * encoded operands then holds two complex ones, a b and conj(a) b, which together give back all
 * four real products of the parts. So a code solves two systems, the second with A's coefficients
 * conjugated. A's coefficients must be real if m = 1, and B's if n = 1.
 */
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
