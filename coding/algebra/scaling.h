/* Scaling by powers of two, which is exact, and the search for numbers that can't be encoded.
 *
 * A code adds rows of different blocks, so its errors follow the largest of them. Hence: find the
 * exponents of A's rows and B's columns, scale_down() both, encode, multiply, decode, and
 * scale_up() C. All shares of a code word, plain ones too, must see the same exponents.
 *
 * Opposite exponents for A's columns and B's rows cancel in the product, so plain shares and the
 * decoder can ignore them.
 */
#ifndef COVEY_ALGEBRA_SCALING_H
#define COVEY_ALGEBRA_SCALING_H

#include "coding/algebra/matrix.h"

#include <stdint.h>

typedef int16_t scale_exponent;

/* Marks a row or column of zeros: scaling either way makes it exactly zero. */
enum { SCALE_ZERO = INT16_MIN };

typedef struct {
    size_t row, column; /* within the view */
    const char *name;   /* "NaN", "infinity" or "-infinity" */
} nonfinite_entry;

/* Raises each peak to the largest magnitude in its row or column of `block`, so peaks start as
 * zeros and can be gathered block by block. Either array may be NULL. On meeting a number that
 * isn't finite, describes it in `*found` and returns false. */
bool scale_survey(matrix block, double *row_peaks, double *column_peaks, nonfinite_entry *found);

/* The exponents that bring the peaks into [1/2, 1). */
void scale_exponents(const double *peaks, size_t count, scale_exponent *exponents);

/* Raises each top to the exponent that the peak of its row or column would have after scale_down()
 * by `rows` and `columns`, with no risk of underflow. Tops start as SCALE_ZERO. Any array may be
 * NULL, and `block` is finite. */
void scale_survey_tops(matrix block, const scale_exponent *rows, const scale_exponent *columns,
                       scale_exponent *row_tops, scale_exponent *column_tops);

/* Divide or multiply element (r, c) by 2^(rows[r] + columns[c]), in place. Either array may be
 * NULL. Only a result that is itself out of range overflows. */
void scale_down(matrix block, const scale_exponent *rows, const scale_exponent *columns);
void scale_up(matrix block, const scale_exponent *rows, const scale_exponent *columns);

#endif
