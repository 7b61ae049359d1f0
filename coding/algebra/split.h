/* Reading, checking and choosing the splits that a code can run. */
#ifndef COVEY_ALGEBRA_SPLIT_H
#define COVEY_ALGEBRA_SPLIT_H

#include "coding/algebra/code.h"

/* Reads "MxNxP", or "MxN" for P = 1. */
covey_status code_split_parse(const char *text, code_split *split, covey_error *error);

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

#endif
