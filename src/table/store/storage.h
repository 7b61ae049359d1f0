/* Where the parts of a prepared table lie in its file: what its writer and its readers share. */
#ifndef COVEY_TABLE_STORE_STORAGE_H
#define COVEY_TABLE_STORE_STORAGE_H

#include "src/base/archive.h"
#include "src/table/cells.h"
#include "src/table/store/dealing.h"

enum { SHARD_LIMIT = 1 << 20 };

/* The first three hold the shards one after another. */
typedef enum {
    PART_VALUES,
    PART_ROW_BINS,
    PART_COLUMN_BINS,
    PART_CHECKSUMS,
    PART_COUNT
} table_part;

typedef struct {
    row_dealing plan;
    size_t width;
    cell_type type;
    bool has_checksums;
    uint64_t offset[PART_COUNT];
} table_layout;

extern const archive_format table_format;
extern const char *const table_part_names[PART_COUNT];
extern const char *const cell_type_names[CELL_F64 + 1];

uint64_t layout_part_size(const table_layout *layout, table_part part);

/* Where a shard starts within one of the first three parts, as an offset in the file. */
uint64_t layout_shard_offset(const table_layout *layout, table_part part, size_t shard);

/* Reads the shard through, without mapping it. */
covey_status layout_shard_checksum(const table_layout *layout, const file *stored, size_t shard,
                                   uint32_t *checksum, covey_error *error);

#endif
