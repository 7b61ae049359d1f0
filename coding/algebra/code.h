/* The table of codes for C = A B, and the splits that each can run.
 *
 * A is cut into m x p blocks and B into p x n. A share is one combination of A's blocks times one
 * combination of B's, so it costs one product of blocks. Enough shares give all m x n blocks of C.
 */
#ifndef COVEY_ALGEBRA_CODE_H
#define COVEY_ALGEBRA_CODE_H

#include "coding/algebra/matrix.h"
#include "src/base/error.h"

typedef struct {
    size_t m, n, p;
} code_split;

/* A is rows x inner, and B is inner x columns. */
typedef struct {
    size_t rows, columns, inner;
} product_shape;

/* A row of the table; see kind.h. */
typedef struct code_kind code_kind;

extern const code_kind code_mds, code_polynomial, code_matdot, code_entangled, code_replicate,
    code_none;

/* The rows in turn, then NULL. */
const code_kind *code_at(size_t index);
const char *code_name(const code_kind *kind);

/* NULL if there is none of that name. */
const code_kind *code_find(const char *name);

/* Reads "MxNxP", or "MxN" for P = 1. */
covey_status code_split_parse(const char *text, code_split *split, covey_error *error);

/* How many of the first `ranks` shares always determine C. Fewer may do: see decoder.h. */
size_t code_results_needed(const code_kind *kind, code_split split, size_t ranks);

/* Refuses a split that the code can't have, or that doesn't leave `tolerate` of the ranks to
 * spare, and gives the numbers that would work. `none` deals out tiles, so any number of them fit.
 */
covey_status code_check_split(const code_kind *kind, code_split split, size_t ranks,
                              size_t tolerate, covey_error *error);

/* Steps through the splits that fit, with at most one product of blocks to a rank. Start from a
 * zeroed `split`; false after the last. While tolerate < ranks, every code fits 1x1x1, which is
 * plain replication. */
bool code_next_split(const code_kind *kind, size_t ranks, size_t tolerate, code_split *split);

/* The split that fits with the least work and traffic for a rank. Needs tolerate < ranks. */
code_split code_best_split(const code_kind *kind, product_shape shape, size_t ranks,
                           size_t tolerate);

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

#endif
