/* The weights with which shares add up to blocks of C. Sees only the code, never the matrices. */
#ifndef COVEY_ALGEBRA_SOLVER_H
#define COVEY_ALGEBRA_SOLVER_H

#include "coding/algebra/code.h"
#include "src/base/arena.h"

typedef struct {
    const size_t *shares; /* in hand */
    size_t share_count;
    const size_t *blocks; /* wanted */
    size_t block_count;
} decode_problem;

typedef struct {
    code_scheme scheme;
    size_t unknown_count;
    size_t most_blocks;                    /* that a problem with a solution can want */
    double complex *weights[SYSTEM_COUNT]; /* for each wanted block, one for each share in hand */

    /* Working memory. A share that is an unknown by itself is substituted, so only the others are
     * equations, and one straggler costs a system of size 1. */
    double *noise;     /* by share number; 0 until it is first needed */
    size_t *holder;    /* by unknown: the place of the share that is that unknown, or NOT_HELD */
    size_t *equations; /* places of shares */
    double complex *system, *solutions;
} solver;

#define NOT_HELD SIZE_MAX

/* For a code with parity. Failure shows in `memory`. */
void solver_init(solver *state, const code_scheme *scheme, size_t share_limit, arena *memory);

/* Finds the weights that amplify rounding errors least, and returns that amplification in the worst
 * block: infinite if the shares don't determine the blocks. */
double solver_run(solver *state, const decode_problem *problem);

#endif
