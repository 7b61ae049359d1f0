/* A coded product within one process, checked against sums in long double. */
#ifndef COVEY_TESTS_CODE_TRIAL_H
#define COVEY_TESTS_CODE_TRIAL_H

#include "coding/algebra/whole.h"
#include "src/base/arena.h"
#include "src/base/random.h"

typedef struct {
    arena memory;
    code_scheme scheme;
    matrix a, b, c;
    long double *truth;
    line_facts rows, columns; /* as the encoded shares found them */
    matrix *shares;           /* twice as many as the scheme has */
    matrix *blocks;           /* of c */
    decoder *decoding;
} code_trial;

/* Fills A and B with normal numbers. Aborts for want of memory. */
void code_trial_start(code_trial *trial, code_scheme scheme, product_shape shape, bool transposed);

/* Computes the truth and every share, from A and B as they now are, by a product's own code. */
void code_trial_encode(code_trial *trial);

/* Starts afresh and offers these shares. Returns whether the guard accepts them. */
bool code_trial_offer(code_trial *trial, const size_t *shares, size_t count);

/* Decodes into C, and returns the relative Frobenius error. */
double code_trial_decode(code_trial *trial);

/* That of a part of C. */
double code_trial_error(const code_trial *trial, size_t row, size_t column, size_t rows,
                        size_t columns);

void code_trial_end(code_trial *trial);

typedef struct {
    size_t sets, refused;
    size_t refused_again; /* with one more share */
    double worst_error;   /* of all that was accepted */
    double worst_ratio;   /* of an error to its estimate */
} survivor_tally;

/* These try sets of just as many survivors as the code needs: all, or some at random, or those met
 * on climbs towards the largest amplification that the guard accepts. */
survivor_tally code_trial_every_set(code_trial *trial);
survivor_tally code_trial_random_sets(code_trial *trial, size_t count);
survivor_tally code_trial_bad_sets(code_trial *trial, size_t climbs, size_t steps);

double matrix_entry(matrix of, size_t row, size_t column);
void matrix_set_entry(matrix of, size_t row, size_t column, double value);

/* Of normal numbers, with gaps between its rows. */
matrix matrix_random(arena *memory, size_t rows, size_t columns, covey_precision type,
                     bool transposed, random_stream *stream);

#endif
