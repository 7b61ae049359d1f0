#include "coding/algebra/gradient_code.h"

#include "src/base/sizes.h"

item_range item_range_piece(item_range whole, size_t piece, size_t pieces)
{
    size_t first = piece * whole.count / pieces;
    return (item_range){whole.first + first, (piece + 1) * whole.count / pieces - first};
}

item_range gradient_code_children(gradient_code code, size_t part)
{
    size_t parts = gradient_code_parts(code), first = size_min(part * GRADIENT_FAN_IN + 1, parts);
    return (item_range){first, size_min(parts - first, GRADIENT_FAN_IN)};
}

size_t gradient_code_height(gradient_code code, size_t part)
{
    size_t height = 0;
    for (; part < gradient_code_parts(code); part = part * GRADIENT_FAN_IN + 1)
        height++;
    return height;
}
