/* Binning a block of input rows, and dealing it into the shards of a prepared table's file. */
#ifndef COVEY_TABLE_STORE_STORAGE_BLOCK_H
#define COVEY_TABLE_STORE_STORAGE_BLOCK_H

#include "src/table/schema.h"
#include "src/table/store/sharing.h"
#include "src/table/store/storage.h"

/* Set the first group of fields, and call block_writer_start(). */
typedef struct {
    table_layout layout;
    const column *columns;
    const file *target;
    const shared_task *task; /* if it is not the owner that writes */

    size_t block_rows;
    uint8_t *block;                  /* input rows, in the stored type: for the caller to fill */
    uint8_t *values;                 /* those that go to one shard; with one shard, the block */
    uint8_t *row_bins, *column_bins; /* the latter with a stride of `block_rows` */
} block_writer;

covey_status block_writer_start(block_writer *writer, size_t block_rows, arena *memory,
                                covey_error *error);

/* The block holds input rows [first, first + count). */
covey_status block_writer_deal(const block_writer *writer, uint64_t first, size_t count,
                               covey_error *error);

/* Fills the block from parked rows. In column c, level i becomes ranks[c][i], unless `ranks` or
 * ranks[c] is NULL. */
covey_status block_writer_fill(const block_writer *writer, const file *scratch, spill_run run,
                               const uint32_t *const *ranks, covey_error *error);

/* A shared_function that does both for the run in its order, and what its tasks have in common. */
covey_status storage_block_run(const shared_task *task, covey_error *error);
void storage_block_describe(const block_writer *writer, const uint32_t *const *ranks,
                            buffer *common);

#endif
