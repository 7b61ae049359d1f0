/* How input rows are dealt to shards.
 *
 * Each round gives every shard one stripe of consecutive rows, starting at a shard that is random
 * but fixed, so that neither a sorted file nor a periodic one gives lopsided shards. The rows that
 * don't fill a round go one by one. Within a shard, rows keep their input order.
 */
#ifndef COVEY_TABLE_STORE_DEALING_H
#define COVEY_TABLE_STORE_DEALING_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t shard, row;
} shard_row;

typedef struct {
    uint64_t rows;
    size_t shards, stripe_rows;
} row_dealing;

row_dealing dealing_plan(uint64_t rows, size_t shard_limit);

/* The rows in all the shards before this one, which may be one past the last. */
uint64_t dealing_shard_start(const row_dealing *plan, size_t shard);
size_t dealing_shard_rows(const row_dealing *plan, size_t shard);

uint64_t dealing_input_row(const row_dealing *plan, size_t shard, size_t row);
shard_row dealing_destination(const row_dealing *plan, uint64_t input_row);

#endif
