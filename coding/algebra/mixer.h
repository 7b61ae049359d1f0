/* Weighted sums of shares, in one pass over them: strips that fit the cache are gathered in double
 * precision and multiplied by the small matrix of weights. */
#ifndef COVEY_ALGEBRA_MIXER_H
#define COVEY_ALGEBRA_MIXER_H

#include "coding/algebra/code.h"
#include "src/base/arena.h"

typedef struct {
    size_t lanes;         /* 2 if rows come in pairs, else 1 */
    bool complex_columns; /* whether columns do */
    size_t input_count, output_count;
    double *weights, *gathered, *mixed;
} mixer;

/* Failure shows in `memory`. */
void mixer_init(mixer *state, code_split split, size_t most_inputs, size_t most_outputs,
                arena *memory);

/* Begins a set of sums. Every weight must then be given, as a solver finds it for each system. */
void mixer_begin(mixer *state, size_t input_count, size_t output_count);
void mixer_weigh(mixer *state, size_t output, size_t input, double complex direct,
                 double complex conjugate);

void mixer_run(mixer *state, const matrix *inputs, const matrix *outputs);

#endif
