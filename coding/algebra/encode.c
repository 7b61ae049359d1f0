#include "coding/algebra/encode.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

/* Where the imaginary part of a number lies: in the row below, or in the next column. */
typedef enum { PAIR_ROWS, PAIR_COLUMNS } pairing;

/* Two rows of a run. */
typedef struct {
    double upper[MATRIX_RUN], lower[MATRIX_RUN];
} strip;

VECTORISED static void add_multiple(strip *restrict sum, const strip *restrict term, size_t count,
                                    double re, double im, pairing pairs)
{
    if (pairs == PAIR_COLUMNS) {
        for (size_t c = 0; c < count; c += 2) {
            sum->upper[c] += re * term->upper[c] - im * term->upper[c + 1];
            sum->upper[c + 1] += re * term->upper[c + 1] + im * term->upper[c];
            sum->lower[c] += re * term->lower[c] - im * term->lower[c + 1];
            sum->lower[c + 1] += re * term->lower[c + 1] + im * term->lower[c];
        }
        return;
    }
    for (size_t c = 0; c < count; c++) {
        sum->upper[c] += re * term->upper[c] - im * term->lower[c];
        sum->lower[c] += re * term->lower[c] + im * term->upper[c];
    }
}

static void load_strip(const matrix *source, size_t row, size_t column, size_t count, strip *to)
{
    matrix_load(source, row, column, count, to->upper);
    matrix_load(source, row + 1, column, count, to->lower);
}

static void accumulate(matrix sum, matrix block, double complex factor, pairing pairs)
{
    size_t rows = size_min(block.rows, sum.rows);
    size_t columns = round_up(size_min(block.columns, sum.columns), 2);
    strip total, term;
    for (size_t r = 0; r < rows; r += 2)
        for (size_t c = 0; c < columns; c += MATRIX_RUN) {
            size_t count = size_min(MATRIX_RUN, columns - c);
            load_strip(&block, r, c, count, &term);
            load_strip(&sum, r, c, count, &total);
            add_multiple(&total, &term, count, creal(factor), cimag(factor), pairs);
            matrix_store(&sum, r, c, count, total.upper);
            matrix_store(&sum, r + 1, c, count, total.lower);
        }
}

bool encode_uses(const code_scheme *scheme, size_t share, operand side, size_t outer, size_t inner)
{
    return scheme_coefficient(scheme, share, side, outer, inner) != 0;
}

void encode_add(const code_scheme *scheme, size_t share, operand side, size_t outer, size_t inner,
                matrix block, matrix sum)
{
    double complex factor = scheme_coefficient(scheme, share, side, outer, inner);
    if (factor == 0)
        return;
    pairing pairs = (side == OPERAND_A) != sum.transposed ? PAIR_ROWS : PAIR_COLUMNS;
    if (sum.transposed)
        accumulate(matrix_transpose(sum), matrix_transpose(block), factor, pairs);
    else
        accumulate(sum, block, factor, pairs);
}
