/* Keeping products of integers exact.
 *
 * Where a row of A and a column of B hold integers, GEMM gives an integer, and the exact one as
 * long as the sums fit the precision. A decoded entry has noise, which rounding removes while it is
 * below a half. A block whose noise may be more must be computed plainly.
 */
#ifndef COVEY_ALGEBRA_WHOLE_H
#define COVEY_ALGEBRA_WHOLE_H

#include "coding/algebra/decoder.h"
#include "coding/algebra/scaling.h"

/* Of a line: a row of A or a column of B. */
typedef uint8_t line_kind;
enum {
    LINE_INTEGERS,
    LINE_HUGE, /* whole, but with entries so large that the precision holds no other numbers */
    LINE_FRACTIONS
};

/* Raises each kind to that of its row of `block`, which is finite and not scaled. So kinds start as
 * LINE_INTEGERS, and can be gathered block by block. */
void whole_survey(matrix block, line_kind *kinds);

/* What is known of the rows, or of the columns, of a product. It borrows the arrays. */
typedef struct {
    const scale_exponent *exponents; /* that they were scaled down by; NULL if they were not */
    const line_kind *kinds;          /* NULL if unknown */
    double peak;                     /* no entry of the operand exceeds it, after that scaling */
} line_facts;

static inline line_facts lines_from(line_facts all, size_t first)
{
    return (line_facts){all.exponents ? all.exponents + first : NULL,
                        all.kinds ? all.kinds + first : NULL, all.peak};
}

/* The most noise to expect in a decoded entry, if no term of its `inner` ones exceeds 1. */
double whole_noise(decode_report decoded, size_t inner);

/* True if, under that noise, rounding gives the exact value of every entry of `block` whose lines
 * are both LINE_INTEGERS. Only the block's shape counts. */
bool whole_is_certain(matrix block, line_facts rows, line_facts columns, double noise);

/* Rounds the entries whose lines are both whole. `block` has been scaled back. Either array may be
 * NULL, which rounds nothing. */
void whole_round(matrix block, const line_kind *rows, const line_kind *columns);

#endif
