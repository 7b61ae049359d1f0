#include "coding/algebra/whole.h"

#include "src/base/sizes.h"

#include <math.h>

/* A line of fractions shows itself at once, so lines are read in short runs. */
enum { SURVEY_RUN = 32 };

/* The error estimate is that of a typical entry, whose roundings are independent. Those of equal
 * terms are not. */
static const double NOISE_MARGIN = 16;

static line_kind kind_of_run(const double *run, size_t count, double huge)
{
    line_kind kind = LINE_INTEGERS;
    for (size_t i = 0; i < count; i++) {
        if (fabs(run[i]) >= huge)
            kind = LINE_HUGE;
        else if ((double)(int64_t)run[i] != run[i])
            return LINE_FRACTIONS;
    }
    return kind;
}

void whole_survey(matrix block, line_kind *kinds)
{
    double run[SURVEY_RUN], huge = 1 / precision_roundoff(block.type);
    for (size_t r = 0; r < block.rows; r++)
        for (size_t c = 0; c < block.columns && kinds[r] != LINE_FRACTIONS; c += SURVEY_RUN) {
            size_t count = size_min(SURVEY_RUN, block.columns - c);
            matrix_load(&block, r, c, count, run);
            kinds[r] = (line_kind)size_max(kinds[r], kind_of_run(run, count, huge));
        }
}

/* Sums may cancel, so it goes by the largest that they could be on the way, not by the results. */
double whole_noise(decode_report decoded, size_t inner)
{
    return NOISE_MARGIN * decoded.error_estimate * (double)inner;
}

/* How much noise grows as the lines of integers are scaled back: 0 if there are none but zeros. */
static double largest_gain(line_facts lines, size_t count)
{
    int top = SCALE_ZERO;
    for (size_t i = 0; lines.kinds && i < count; i++) {
        int exponent = lines.exponents ? lines.exponents[i] : 0;
        if (lines.kinds[i] == LINE_INTEGERS && exponent > top)
            top = exponent;
    }
    return top == SCALE_ZERO ? 0 : ldexp(lines.peak, top);
}

bool whole_is_certain(matrix block, line_facts rows, line_facts columns, double noise)
{
    double down = largest_gain(rows, block.rows), across = largest_gain(columns, block.columns);
    return down == 0 || across == 0 || noise * down * across < 0.5;
}

static bool has_whole_line(const line_kind *kinds, size_t count)
{
    for (size_t i = 0; kinds && i < count; i++)
        if (kinds[i] != LINE_FRACTIONS)
            return true;
    return false;
}

/* Adding zero turns a negative zero into the positive one that a GEMM gives. */
static void round_row(const matrix *block, size_t row, const line_kind *columns)
{
    double run[MATRIX_RUN];
    for (size_t first = 0; first < block->columns; first += MATRIX_RUN) {
        size_t count = size_min(MATRIX_RUN, block->columns - first);
        matrix_load(block, row, first, count, run);
        for (size_t c = 0; c < count; c++)
            if (columns[first + c] != LINE_FRACTIONS)
                run[c] = rint(run[c]) + 0.0;
        matrix_store(block, row, first, count, run);
    }
}

void whole_round(matrix block, const line_kind *rows, const line_kind *columns)
{
    if (!has_whole_line(rows, block.rows) || !has_whole_line(columns, block.columns))
        return;
    matrix stored = block.transposed ? matrix_transpose(block) : block;
    const line_kind *down = block.transposed ? columns : rows;
    for (size_t r = 0; r < stored.rows; r++)
        if (down[r] != LINE_FRACTIONS)
            round_row(&stored, r, block.transposed ? rows : columns);
}
