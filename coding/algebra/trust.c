#include "coding/algebra/trust.h"

#include "src/base/sizes.h"

#include <math.h>

/* An entry is faint below this part of the level, as about one in a hundred is by chance. A line is
 * doubted if a quarter of its entries are, and CHANCE_ENTRIES more. */
static const double FAINT = 0x1p-10;
enum { CHANCE_ENTRIES = 6, LONG_LINE = 8 };

/* The level is about this many times the peak of a line that has lost nothing. */
static const double USUAL_HEADROOM = 4;

/* Of the entries of a row or column that scaling does not make exactly zero. */
typedef struct {
    size_t entries, faint;
    double peak;
} line_tally;

/* However short a line is, it does not lie wholly below this part of the level by chance. */
static double noise_floor(covey_precision type)
{
    return type == COVEY_FLOAT32 ? 0x1p-21 : 0x1p-32;
}

double trust_level(matrix share)
{
    matrix stored = share.transposed ? matrix_transpose(share) : share;
    double level = 0;
    nonfinite_entry found;
    for (size_t r = 0; r < stored.rows; r++)
        if (!scale_survey(matrix_part(stored, r, 0, 1, stored.columns), &level, NULL, &found))
            return INFINITY;
    return level;
}

static bool is_live(const scale_exponent *exponents, size_t index)
{
    return !exponents || exponents[index] != SCALE_ZERO;
}

static void count_entry(line_tally *line, double value, double level)
{
    line->entries++;
    line->faint += fabs(value) < FAINT * level;
    line->peak = fabs(value) > line->peak ? fabs(value) : line->peak;
}

static double loss_of_line(line_tally line, double level, covey_precision type)
{
    if (line.entries == 0)
        return 1;
    if (line.faint >= CHANCE_ENTRIES + line.entries / 4 || line.peak < noise_floor(type) * level)
        return INFINITY;
    return line.entries < LONG_LINE ? 1 : level / (USUAL_HEADROOM * line.peak);
}

static double loss_of_rows(matrix block, const scale_exponent *rows, const scale_exponent *columns,
                           double level)
{
    double run[MATRIX_RUN], loss = 1;
    for (size_t r = 0; r < block.rows; r++) {
        line_tally line = {0};
        for (size_t first = 0; first < block.columns && is_live(rows, r); first += MATRIX_RUN) {
            size_t count = size_min(MATRIX_RUN, block.columns - first);
            matrix_load(&block, r, first, count, run);
            for (size_t c = 0; c < count; c++)
                if (is_live(columns, first + c))
                    count_entry(&line, run[c], level);
        }
        loss = fmax(loss, loss_of_line(line, level, block.type));
    }
    return loss;
}

static double loss_of_columns(matrix block, const scale_exponent *rows,
                              const scale_exponent *columns, double level)
{
    double run[MATRIX_RUN], loss = 1;
    for (size_t first = 0; first < block.columns; first += MATRIX_RUN) {
        line_tally lines[MATRIX_RUN] = {0};
        size_t count = size_min(MATRIX_RUN, block.columns - first);
        for (size_t r = 0; r < block.rows; r++) {
            matrix_load(&block, r, first, count, run);
            for (size_t c = 0; c < count && is_live(rows, r); c++)
                count_entry(&lines[c], run[c], level);
        }
        for (size_t c = 0; c < count; c++)
            if (is_live(columns, first + c))
                loss = fmax(loss, loss_of_line(lines[c], level, block.type));
    }
    return loss;
}

double trust_loss(matrix block, const scale_exponent *rows, const scale_exponent *columns,
                  double level)
{
    if (level == 0)
        return 1;
    matrix stored = block.transposed ? matrix_transpose(block) : block;
    const scale_exponent *down = block.transposed ? columns : rows;
    const scale_exponent *across = block.transposed ? rows : columns;
    return fmax(loss_of_rows(stored, down, across, level),
                loss_of_columns(stored, down, across, level));
}
