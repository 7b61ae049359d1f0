/* Writing a prepared table, one block of input rows at a time. */
#ifndef COVEY_TABLE_STORE_STORAGE_WRITE_H
#define COVEY_TABLE_STORE_STORAGE_WRITE_H

#include "src/table/cells.h"
#include "src/table/chunk.h"
#include "src/table/schema.h"

/* Fills `stored` with input rows [first, first + count), in cells of `type`. Calls come in order,
 * and all but the last ask for a multiple of the rows in a chunk. */
typedef covey_status (*row_supplier)(void *user, uint64_t first, size_t count, cell_type type,
                                     void *stored, covey_error *error);

typedef struct {
    const schema *columns;
    uint64_t rows;
    cell_type type;
    row_supplier supply;
    void *user;
    gap_list gaps;
} table_content;

covey_status storage_write(const table_content *content, size_t shard_limit, bool durable,
                           const file *target, covey_error *error);

#endif
