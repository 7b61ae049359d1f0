#include "src/table/read/totals.h"

#include "src/base/cpu.h"

#include <math.h>

enum { FEWEST_ABOVE_LABELLED = 2, FEWEST_ABOVE_UNLABELLED = 4, FEWEST_ABOVE_STALE = 10 };

/* A spreadsheet sums the exact values, and saves them rounded. */
#define ROUNDING 1e-3

VECTORISED static void add_row(column_total *restrict totals, const double *restrict cells,
                               size_t width)
{
    for (size_t c = 0; c < width; c++) {
        double cell = isnan(cells[c]) ? 0 : cells[c];
        totals[c].sum += cell;
        totals[c].magnitude += fabs(cell);
    }
}

void totals_accumulate(column_total *totals, const double *cells, size_t rows, size_t width,
                       size_t stride)
{
    for (size_t r = 0; r < rows; r++)
        add_row(totals, cells + r * stride, width);
}

/* A flag that is set in one other row adds up too, so ones don't count. */
void totals_weigh(totals_evidence *evidence, column_total above, double number)
{
    if (!(fabs(number) > 1) || isinf(number))
        return;
    evidence->numbers++;
    evidence->sums += fabs(above.sum - number) <= ROUNDING * fabs(number);
    evidence->giants += 2 * fabs(number) > above.magnitude;
}

bool totals_are_evident(const totals_evidence *evidence, bool is_labelled)
{
    return evidence->rows >= (is_labelled ? FEWEST_ABOVE_LABELLED : FEWEST_ABOVE_UNLABELLED) &&
           2 * evidence->sums > evidence->numbers &&
           evidence->sums + evidence->blanks + is_labelled > 1;
}

bool totals_are_likely(const totals_evidence *evidence)
{
    return evidence->sums > 0 ||
           (evidence->rows >= FEWEST_ABOVE_STALE && evidence->giants + evidence->blanks > 0);
}
