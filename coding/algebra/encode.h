/* Forming the two operands of a share. The share is then matrix_multiply() of the two. */
#ifndef COVEY_ALGEBRA_ENCODE_H
#define COVEY_ALGEBRA_ENCODE_H

#include "coding/algebra/code.h"

/* Blocks are named by `outer`, which is i for A(i, l) and j for B(l, j), and by `inner`, which is
 * l. A block that a share doesn't use need not be read. */
bool encode_uses(const code_scheme *scheme, size_t share, operand side, size_t outer, size_t inner);

/* Adds one block's term to `sum`, which starts as zeros and has the full size of a block, or of the
 * same window of every block. `block` may be smaller. Fastest when both have one orientation. */
void encode_add(const code_scheme *scheme, size_t share, operand side, size_t outer, size_t inner,
                matrix block, matrix sum);

#endif
