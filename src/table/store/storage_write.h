/* Writing a prepared table, one block of input rows at a time. */
#ifndef COVEY_TABLE_STORE_STORAGE_WRITE_H
#define COVEY_TABLE_STORE_STORAGE_WRITE_H

#include "src/table/schema.h"
#include "src/table/store/sharing.h"

/* Fills `stored` with input rows [first, first + count), in cells of the table's type. */
typedef covey_status (*row_supplier)(void *user, uint64_t first, size_t count, void *stored,
                                     covey_error *error);

typedef struct {
    const schema *columns;
    uint64_t rows;
    cell_type type;
    gap_list gaps;

    /* The rows come from a supplier, */
    row_supplier supply;
    void *user;

    /* or else are parked, and used up. */
    spill *parked;
    const uint32_t *const *ranks; /* as for block_writer_fill() */
    const table_helpers *helpers; /* may be NULL */
    size_t owner_bytes;           /* as in a shared_pass */
    stop_source stop;
} table_content;

covey_status storage_write(const table_content *content, size_t shard_limit, bool durable,
                           const file *target, covey_error *error);

#endif
