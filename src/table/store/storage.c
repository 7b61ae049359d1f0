#include "src/table/store/storage.h"

#include "src/table/frame.h"

enum { CHECKED_BYTES = 1 << 15 };

const archive_format table_format = {"table", 1};
const char *const table_part_names[] = {"values", "row_bins", "column_bins", "shard_crc32"};
const char *const cell_type_names[] = {"uint8", "float32", "float64"};

static size_t row_size(const table_layout *layout, table_part part)
{
    return layout->width * (part == PART_VALUES ? cell_size(layout->type) : 1);
}

uint64_t layout_part_size(const table_layout *layout, table_part part)
{
    if (part == PART_CHECKSUMS)
        return layout->has_checksums ? layout->plan.shards * sizeof(uint32_t) : 0;
    size_t bytes = size_product(layout->plan.rows, row_size(layout, part));
    return part == PART_VALUES || bytes > SIZE_MAX - FRAME_PADDING ? bytes : bytes + FRAME_PADDING;
}

uint64_t layout_shard_offset(const table_layout *layout, table_part part, size_t shard)
{
    return layout->offset[part] +
           dealing_shard_start(&layout->plan, shard) * row_size(layout, part);
}

covey_status layout_shard_checksum(const table_layout *layout, const file *stored, size_t shard,
                                   uint32_t *checksum, covey_error *error)
{
    uint8_t bytes[CHECKED_BYTES];
    *checksum = 0;
    for (table_part part = PART_VALUES; part < PART_CHECKSUMS; part++) {
        uint64_t end = layout_shard_offset(layout, part, shard + 1);
        for (uint64_t at = layout_shard_offset(layout, part, shard); at < end; at += sizeof bytes) {
            size_t size = size_min(sizeof bytes, end - at);
            TRY(file_read(stored, at, bytes, size, error));
            *checksum = archive_checksum(*checksum, bytes, size);
        }
    }
    return COVEY_OK;
}
