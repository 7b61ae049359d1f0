#include "coding/matrix/view.h"

#include "src/base/sizes.h"

#include <string.h>

enum { TILE = 32 }; /* a tile of the source and one of the copy fit the first cache together */

/* Row `row` of `from` into that of `to`, which is not transposed. */
static void copy_row(const matrix_view *from, const matrix_view *to, size_t row)
{
    size_t step = from->transposed ? from->stride : 1, count = from->columns;
    matrix_block line = {row, 0, 1, count};
    const void *in = view_part(*from, line).values;
    void *out = view_part(*to, line).values;
    bool from_single = from->precision == COVEY_FLOAT32, to_single = to->precision == COVEY_FLOAT32;
    if (step == 1 && from_single == to_single)
        memcpy(out, in, count * precision_size(to->precision));
    else if (from_single && to_single)
        for (size_t j = 0; j < count; j++)
            ((float *)out)[j] = ((const float *)in)[j * step];
    else if (from_single)
        for (size_t j = 0; j < count; j++)
            ((double *)out)[j] = ((const float *)in)[j * step];
    else if (to_single)
        for (size_t j = 0; j < count; j++)
            ((float *)out)[j] = (float)((const double *)in)[j * step];
    else
        for (size_t j = 0; j < count; j++)
            ((double *)out)[j] = ((const double *)in)[j * step];
}

void view_copy(matrix_view from, matrix_view to)
{
    if (to.transposed) {
        from = view_transpose(from);
        to = view_transpose(to);
    }
    size_t width = from.transposed ? TILE : from.columns;
    for (size_t row = 0; row < from.rows; row += TILE)
        for (size_t column = 0; column < from.columns; column += width) {
            matrix_block tile = {row, column, size_min(TILE, from.rows - row),
                                 size_min(width, from.columns - column)};
            matrix_view in = view_part(from, tile), out = view_part(to, tile);
            for (size_t i = 0; i < tile.rows; i++)
                copy_row(&in, &out, i);
        }
}
