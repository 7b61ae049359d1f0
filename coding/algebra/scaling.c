#include "coding/algebra/scaling.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The product of two powers of two up to this is still a normal number. */
enum { MODERATE_EXPONENT = 500 };

/* Magnitudes order as their bits do, with NaN on top, and integer maxima vectorise. */
VECTORISED static double largest_magnitude(const double *run, size_t count)
{
    int64_t largest = 0;
    for (size_t c = 0; c < count; c++) {
        int64_t bits;
        memcpy(&bits, &run[c], sizeof bits);
        bits &= INT64_MAX;
        largest = bits > largest ? bits : largest;
    }
    double magnitude;
    memcpy(&magnitude, &largest, sizeof magnitude);
    return magnitude;
}

VECTORISED static void raise_peaks(double *restrict peaks, const double *restrict run, size_t count)
{
    for (size_t c = 0; c < count; c++)
        peaks[c] = fabs(run[c]) > peaks[c] ? fabs(run[c]) : peaks[c];
}

static nonfinite_entry first_nonfinite(const double *run, size_t row, size_t column)
{
    for (; isfinite(*run); run++)
        column++;
    const char *infinity = *run > 0 ? "infinity" : "-infinity";
    return (nonfinite_entry){row, column, isnan(*run) ? "NaN" : infinity};
}

static bool survey_by_rows(matrix block, double *row_peaks, double *column_peaks,
                           nonfinite_entry *found)
{
    double run[MATRIX_RUN];
    for (size_t r = 0; r < block.rows; r++)
        for (size_t c = 0; c < block.columns; c += MATRIX_RUN) {
            size_t count = size_min(MATRIX_RUN, block.columns - c);
            matrix_load(&block, r, c, count, run);
            double peak = largest_magnitude(run, count);
            if (!isfinite(peak)) {
                *found = first_nonfinite(run, r, c);
                return false;
            }
            if (row_peaks && peak > row_peaks[r])
                row_peaks[r] = peak;
            if (column_peaks)
                raise_peaks(column_peaks + c, run, count);
        }
    return true;
}

bool scale_survey(matrix block, double *row_peaks, double *column_peaks, nonfinite_entry *found)
{
    if (!block.transposed)
        return survey_by_rows(block, row_peaks, column_peaks, found);
    double *of_stored_rows = column_peaks, *of_stored_columns = row_peaks;
    if (survey_by_rows(matrix_transpose(block), of_stored_rows, of_stored_columns, found))
        return true;
    *found = (nonfinite_entry){found->column, found->row, found->name};
    return false;
}

static int exponent_of(double peak)
{
    int exponent;
    frexp(peak, &exponent);
    return exponent;
}

void scale_exponents(const double *peaks, size_t count, scale_exponent *exponents)
{
    for (size_t k = 0; k < count; k++)
        exponents[k] = (scale_exponent)(peaks[k] == 0 ? SCALE_ZERO : exponent_of(peaks[k]));
}

static int exponent_at(const scale_exponent *exponents, size_t index)
{
    return exponents ? exponents[index] : 0;
}

static void raise_top(scale_exponent *tops, size_t index, int exponent)
{
    if (tops && exponent > tops[index])
        tops[index] = (scale_exponent)exponent;
}

static void raise_tops(matrix stored, const scale_exponent *down, const scale_exponent *across,
                       scale_exponent *down_tops, scale_exponent *across_tops)
{
    double run[MATRIX_RUN];
    for (size_t r = 0; r < stored.rows; r++) {
        int of_row = exponent_at(down, r);
        for (size_t first = 0; first < stored.columns && of_row != SCALE_ZERO;
             first += MATRIX_RUN) {
            size_t count = size_min(MATRIX_RUN, stored.columns - first);
            matrix_load(&stored, r, first, count, run);
            for (size_t c = 0; c < count; c++) {
                int of_column = exponent_at(across, first + c);
                if (run[c] == 0 || of_column == SCALE_ZERO)
                    continue;
                int exponent = exponent_of(run[c]) - of_row - of_column;
                raise_top(down_tops, r, exponent);
                raise_top(across_tops, first + c, exponent);
            }
        }
    }
}

void scale_survey_tops(matrix block, const scale_exponent *rows, const scale_exponent *columns,
                       scale_exponent *row_tops, scale_exponent *column_tops)
{
    const scale_exponent *by[] = {rows, columns};
    scale_exponent *tops[] = {row_tops, column_tops};
    bool turned = block.transposed;
    raise_tops(turned ? matrix_transpose(block) : block, by[turned], by[!turned], tops[turned],
               tops[!turned]);
}

static bool is_moderate(int exponent)
{
    return exponent == SCALE_ZERO || abs(exponent) <= MODERATE_EXPONENT;
}

static double factor_of(int exponent, int sign)
{
    return exponent == SCALE_ZERO ? 0 : ldexp(1, sign * exponent);
}

/* Adding zero turns a negative zero into the positive one that a GEMM gives. */
VECTORISED static void multiply_run(double *restrict run, size_t count, double row_factor,
                                    const double *restrict column_factors)
{
    for (size_t c = 0; c < count; c++)
        run[c] = run[c] * (row_factor * column_factors[c]) + 0.0;
}

static void shift_run(double *run, size_t count, int of_row, const scale_exponent *columns,
                      int sign)
{
    for (size_t c = 0; c < count; c++) {
        int of_column = exponent_at(columns, c);
        bool zero = of_row == SCALE_ZERO || of_column == SCALE_ZERO;
        run[c] = zero ? 0 : ldexp(run[c], sign * (of_row + of_column));
    }
}

/* Bands are wide enough to stream from memory, and their columns' factors stay in cache. */
enum { BAND = 4 * MATRIX_RUN };

static void scale_band(matrix band, const scale_exponent *rows, const scale_exponent *columns,
                       int sign)
{
    double run[BAND], factors[BAND];
    bool moderate = true;
    for (size_t c = 0; c < band.columns; c++) {
        moderate = moderate && is_moderate(exponent_at(columns, c));
        factors[c] = factor_of(exponent_at(columns, c), sign);
    }
    for (size_t r = 0; r < band.rows; r++) {
        int of_row = exponent_at(rows, r);
        matrix_load(&band, r, 0, band.columns, run);
        if (moderate && is_moderate(of_row))
            multiply_run(run, band.columns, factor_of(of_row, sign), factors);
        else
            shift_run(run, band.columns, of_row, columns, sign);
        matrix_store(&band, r, 0, band.columns, run);
    }
}

static void scale(matrix block, const scale_exponent *rows, const scale_exponent *columns, int sign)
{
    matrix stored = block.transposed ? matrix_transpose(block) : block;
    const scale_exponent *down = block.transposed ? columns : rows;
    const scale_exponent *across = block.transposed ? rows : columns;
    for (size_t c = 0; c < stored.columns; c += BAND)
        scale_band(matrix_part(stored, 0, c, stored.rows, BAND), down, across ? across + c : NULL,
                   sign);
}

void scale_down(matrix block, const scale_exponent *rows, const scale_exponent *columns)
{
    scale(block, rows, columns, -1);
}

void scale_up(matrix block, const scale_exponent *rows, const scale_exponent *columns)
{
    scale(block, rows, columns, 1);
}
