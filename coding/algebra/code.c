#include "coding/algebra/code.h"

#include "src/base/sizes.h"

#include <string.h>

static const code_kind *const table[] = {
    &code_mds, &code_polynomial, &code_matdot, &code_entangled, &code_replicate, &code_none,
};

const code_kind *code_at(size_t index)
{
    return index < COUNT_OF(table) ? table[index] : NULL;
}

const char *code_name(const code_kind *kind)
{
    return kind->name;
}

const code_kind *code_find(const char *name)
{
    for (size_t k = 0; k < COUNT_OF(table); k++)
        if (strcmp(table[k]->name, name) == 0)
            return table[k];
    return NULL;
}

size_t code_results_needed(const code_kind *kind, code_split split, size_t ranks)
{
    return kind->results_needed(split, ranks);
}

static size_t part_size(size_t length, size_t parts)
{
    return parts == 1 ? length : round_up(divide_up(length, parts), 2);
}

product_shape code_block_shape(code_split split, product_shape whole)
{
    return (product_shape){part_size(whole.rows, split.m), part_size(whole.columns, split.n),
                           divide_up(whole.inner, split.p)};
}

const code_kind *scheme_kind(const code_scheme *scheme)
{
    const code_kind *kind = scheme->kind;
    const code_kind *simpler = kind->reduces_to ? kind->reduces_to(scheme->split) : NULL;
    return simpler ? simpler : kind;
}

size_t systematic_product(const code_scheme *scheme, size_t share)
{
    size_t products = split_products(scheme->split);
    if (products == 1)
        return 0;
    return share < products ? share : NOT_PLAIN;
}

bool code_share_is_plain(const code_scheme *scheme, size_t share, block_index *which)
{
    size_t product = scheme_kind(scheme)->plain_product(scheme, share);
    size_t m = scheme->split.m, n = scheme->split.n;
    if (product != NOT_PLAIN && which)
        *which = (block_index){.i = product / n % m, .j = product % n, .l = product / n / m};
    return product != NOT_PLAIN;
}

double complex scheme_coefficient(const code_scheme *scheme, size_t share, operand side,
                                  size_t outer, size_t inner)
{
    block_index own;
    if (code_share_is_plain(scheme, share, &own))
        return inner == own.l && outer == (side == OPERAND_A ? own.i : own.j);
    return scheme_kind(scheme)->coefficient(scheme, share, side, outer, inner);
}
