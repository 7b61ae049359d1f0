#include "coding/operator/stripes.h"

#include "src/base/sizes.h"

#include <string.h>

/* Replacing a straggler's plain blocks takes a second exchange with the ranks. Below these sizes
 * that costs more than stripes save, and one stripe does. */
enum { FEWEST_BLOCK_ROWS = 16, FEWEST_SHARE_BYTES = 4 << 20 };

striping striping_for(const operator_shape *shape, size_t ranks)
{
    striping layout = {.rows = shape->transposed ? shape->columns : shape->rows,
                       .columns = shape->transposed ? shape->rows : shape->columns,
                       .ranks = ranks,
                       .plain = ranks - shape->tolerance};
    layout.code = (code_scheme){&code_mds, {layout.plain, 1, 1}, ranks, shape->precision};
    layout.share_rows = round_up(divide_up(layout.rows, layout.plain), 2);
    size_t share_bytes =
        size_product(layout.share_rows, layout.columns * precision_bytes(shape->precision));
    bool striped = shape->tolerance > 0 && layout.share_rows >= ranks * FEWEST_BLOCK_ROWS &&
                   share_bytes >= FEWEST_SHARE_BYTES;
    layout.stripes = striped ? ranks : 1;
    return layout;
}

block_name block_of_rank(const striping *layout, size_t stripe, size_t rank)
{
    size_t share = (rank + layout->ranks - stripe) % layout->ranks;
    return (block_name){(uint32_t)stripe, (uint32_t)share};
}

size_t stripe_start(const striping *layout, size_t stripe)
{
    return 2 * (layout->share_rows / 2 * stripe / layout->stripes);
}

size_t stripe_height(const striping *layout, size_t stripe)
{
    return stripe_start(layout, stripe + 1) - stripe_start(layout, stripe);
}

row_range block_sources(const striping *layout, block_name block)
{
    size_t first = layout->plain * stripe_start(layout, block.stripe);
    size_t height = stripe_height(layout, block.stripe);
    if (block.share < layout->plain)
        return (row_range){first + block.share * height, height};
    return (row_range){first, layout->plain * height};
}

row_notes notes_create(size_t rows, arena *memory)
{
    return (row_notes){ARENA_ARRAY(memory, scale_exponent, rows),
                       ARENA_ARRAY(memory, line_kind, rows)};
}

void notes_copy(row_notes to, row_notes from, size_t rows)
{
    memcpy(to.exponents, from.exponents, rows * sizeof *to.exponents);
    memcpy(to.kinds, from.kinds, rows * sizeof *to.kinds);
}

result_sizes block_result_sizes(const striping *layout, block_name block, size_t width)
{
    size_t numbers = stripe_height(layout, block.stripe) * width;
    size_t rows = block_sources(layout, block).count;
    return (result_sizes){round_up(numbers * precision_bytes(layout->code.type), ORDER_ALIGNMENT),
                          round_up(rows * sizeof(scale_exponent), ORDER_ALIGNMENT),
                          round_up(rows * sizeof(line_kind), ORDER_ALIGNMENT)};
}
