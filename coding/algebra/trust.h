/* Whether a decoded block can be believed.
 *
 * Decoding leaves rounding noise in proportion to the shares that went into it. Scaling keeps that
 * small beside the results for most operands, but no scaling does for all, so the results are
 * looked at. A few entries are always small by chance; it is small rows and columns that tell.
 */
#ifndef COVEY_ALGEBRA_TRUST_H
#define COVEY_ALGEBRA_TRUST_H

#include "coding/algebra/scaling.h"

/* The largest magnitude in an encoded share. */
double trust_level(matrix share);

/* How many times its error estimate the weakest row or column of `block` should expect: at least 1,
 * and infinite if the block must be computed plainly instead. It is still scaled down by `rows` and
 * `columns`, either of which may be NULL, and `level` is the highest of the encoded shares'. */
double trust_loss(matrix block, const scale_exponent *rows, const scale_exponent *columns,
                  double level);

#endif
