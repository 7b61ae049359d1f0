/* The two baselines without parity. Shares go through the blocks of C again and again: `replicate`
 * gives each rank one for good, and `none` deals them out as ranks fall idle. */
#include "coding/algebra/code.h"

static size_t plain_product(const code_scheme *scheme, size_t share)
{
    return share % split_products(scheme->split);
}

static size_t every_block(code_split split, size_t ranks)
{
    (void)ranks;
    return split_products(split);
}

/* At worst, all the copies of the rarest block come last. */
static size_t all_but_some_copies(code_split split, size_t ranks)
{
    size_t blocks = split_products(split);
    return ranks < blocks ? blocks : ranks - ranks / blocks + 1;
}

const code_kind code_replicate = {
    .name = "replicate",
    .cuts_rows = true,
    .cuts_columns = true,
    .results_needed = all_but_some_copies,
    .plain_product = plain_product,
};

const code_kind code_none = {
    .name = "none",
    .cuts_rows = true,
    .cuts_columns = true,
    .deals_tiles = true,
    .results_needed = every_block,
    .plain_product = plain_product,
};
