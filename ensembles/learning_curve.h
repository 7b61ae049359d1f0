/* When a fit that stops early will stop, going by its held-out losses so far. */
#ifndef COVEY_ENSEMBLES_LEARNING_CURVE_H
#define COVEY_ENSEMBLES_LEARNING_CURVE_H

#include <math.h>
#include <stdint.h>

/* `least[r]` is the least loss up to round r, for r up to `round`; that of `best_round`. A curve
 * that still gained much in its last quarter has far to go. Gives 0 while it is too early to tell.
 */
static inline double learning_curve_end(const double *least, uint32_t round, uint32_t best_round,
                                        uint32_t patience)
{
    const double reach = 11;
    if (round < patience || !(least[round] > 0))
        return 0;
    double gain = fmax(least[round - round / 4] / least[round] - 1, 0);
    return best_round * (1 + reach * sqrt(fmin(gain, 0.25))) + patience;
}

#endif
