#include "src/table/store/dealing.h"

#include "src/base/random.h"
#include "src/base/sizes.h"

enum { FEWEST_STRIPES = 1024, LONGEST_STRIPE = 32 };

row_dealing dealing_plan(uint64_t rows, size_t shard_limit)
{
    size_t shards = size_max(divide_up(rows, shard_limit), 1);
    return (row_dealing){rows, shards,
                         size_clamp(rows / shards / FEWEST_STRIPES, 1, LONGEST_STRIPE)};
}

uint64_t dealing_shard_start(const row_dealing *plan, size_t shard)
{
    return plan->rows / plan->shards * shard + size_min(shard, plan->rows % plan->shards);
}

size_t dealing_shard_rows(const row_dealing *plan, size_t shard)
{
    return plan->rows / plan->shards + (shard < plan->rows % plan->shards);
}

static uint64_t whole_rounds(const row_dealing *plan)
{
    return plan->rows / (plan->shards * plan->stripe_rows);
}

static size_t first_served(const row_dealing *plan, uint64_t round)
{
    return random_next(&(random_stream){round}) % plan->shards;
}

uint64_t dealing_input_row(const row_dealing *plan, size_t shard, size_t row)
{
    if (plan->shards == 1) /* spares a table's every row four divisions */
        return row;
    uint64_t round = row / plan->stripe_rows;
    if (round >= whole_rounds(plan))
        return (uint64_t)row * plan->shards + shard;
    size_t turn = (shard + plan->shards - first_served(plan, round)) % plan->shards;
    return (round * plan->shards + turn) * plan->stripe_rows + row % plan->stripe_rows;
}

shard_row dealing_destination(const row_dealing *plan, uint64_t input_row)
{
    uint64_t stripe = input_row / plan->stripe_rows, round = stripe / plan->shards;
    if (round >= whole_rounds(plan))
        return (shard_row){(uint32_t)(input_row % plan->shards),
                           (uint32_t)(input_row / plan->shards)};
    return (shard_row){(uint32_t)((stripe + first_served(plan, round)) % plan->shards),
                       (uint32_t)(round * plan->stripe_rows + input_row % plan->stripe_rows)};
}
