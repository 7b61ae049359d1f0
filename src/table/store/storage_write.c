#include "src/table/store/storage_write.h"

#include "src/base/json.h"
#include "src/table/binning.h"
#include "src/table/store/storage.h"

#include <string.h>

/* A block is large, because each of its columns takes a write for each shard. A piece of it is
 * small, so that it stays in the cache while its columns are binned. */
enum { BLOCK_BYTES = 1 << 23, PIECE_ROWS = 128 };

typedef struct {
    const table_content *content;
    const file *target;
    table_layout layout;
    size_t block_rows;
    size_t *written; /* rows of each shard */
    uint8_t *block;  /* input rows, in the stored type */
    uint8_t *values; /* those that go to one shard; with one shard, the block itself */
    uint8_t *row_bins, *column_bins; /* the latter with a stride of `block_rows` */
} table_writer;

static bool add_gaps(json_t *manifest, gap_list gaps)
{
    if (gaps.count == 0)
        return true;
    json_t *listed = json_array();
    for (const row_gap *gap = gaps.items; gap < gaps.items + gaps.count; gap++)
        json_push(&listed, json_pack("[II]", (json_int_t)gap->before_row, (json_int_t)gap->rows));
    return json_object_set_new(manifest, "gaps", listed) == 0;
}

static covey_status write_outline(table_writer *writer, size_t shard_limit, covey_error *error)
{
    static const item_type items[] = {ITEM_U8, ITEM_F32, ITEM_F64};
    table_layout *layout = &writer->layout;
    buffer edges = {0};
    json_t *manifest =
        json_pack("{sI sI sI ss sb so}", "rows", (json_int_t)layout->plan.rows, "shard_limit",
                  (json_int_t)shard_limit, "stripe_rows", (json_int_t)layout->plan.stripe_rows,
                  "cell_type", cell_type_names[layout->type], "checksums", layout->has_checksums,
                  "columns", schema_to_json(writer->content->columns, &edges));
    size_t bin_bytes = layout_part_size(layout, PART_ROW_BINS);
    archive_array arrays[PART_COUNT + 1] = {
        [PART_VALUES] = {.type = items[layout->type],
                         .dimensions = 2,
                         .shape = {layout->plan.rows, layout->width}},
        [PART_ROW_BINS] = {.type = ITEM_U8, .shape = {bin_bytes}},
        [PART_COLUMN_BINS] = {.type = ITEM_U8, .shape = {bin_bytes}},
        [PART_CHECKSUMS] = {.type = ITEM_U32,
                            .shape = {layout->has_checksums ? layout->plan.shards : 0}},
        {.name = "edges",
         .type = ITEM_F64,
         .shape = {BUFFER_COUNT(&edges, double)},
         .data = edges.data ? (const void *)edges.data : ""}};
    for (table_part part = 0; part < PART_COUNT; part++)
        arrays[part].name = table_part_names[part];
    covey_status status = manifest && !edges.failed && add_gaps(manifest, writer->content->gaps)
                              ? archive_write(writer->target, &table_format, manifest, arrays,
                                              COUNT_OF(arrays), error)
                              : NO_MEMORY(error);
    for (table_part part = 0; part < PART_COUNT; part++)
        layout->offset[part] = arrays[part].offset;
    json_decref(manifest);
    buffer_release(&edges);
    return status;
}

/* Puts the next rows of a shard that lie among input rows [first, end) into `values`. */
static size_t take_rows(table_writer *writer, size_t shard, uint64_t first, uint64_t end)
{
    const row_dealing *plan = &writer->layout.plan;
    if (plan->shards == 1)
        return end - first;
    size_t row_bytes = writer->layout.width * cell_size(writer->layout.type), count = 0;
    size_t row = writer->written[shard], most = dealing_shard_rows(plan, shard) - row;
    for (; count < most; count++) {
        uint64_t input_row = dealing_input_row(plan, shard, row + count);
        if (input_row >= end)
            break;
        memcpy(writer->values + count * row_bytes, writer->block + (input_row - first) * row_bytes,
               row_bytes);
    }
    return count;
}

static void bin_piece(table_writer *writer, size_t first, size_t rows)
{
    size_t width = writer->layout.width, stride = writer->block_rows;
    cell_type type = writer->layout.type;
    for (size_t c = 0; c < width; c++) {
        const uint8_t *cells = writer->values + (first * width + c) * cell_size(type);
        uint8_t *bins = writer->column_bins + c * stride + first;
        column_bin_stored(&writer->content->columns->columns[c], cells, type, width, rows, bins);
    }
    bins_transpose(writer->column_bins + first, stride, rows, width,
                   writer->row_bins + first * width);
}

static covey_status append_to_shard(table_writer *writer, size_t shard, size_t rows,
                                    covey_error *error)
{
    const table_layout *layout = &writer->layout;
    size_t width = layout->width, value_bytes = width * cell_size(layout->type);
    size_t before = writer->written[shard], stride = dealing_shard_rows(&layout->plan, shard);
    writer->written[shard] += rows;
    TRY(file_write(writer->target,
                   layout_shard_offset(layout, PART_VALUES, shard) + before * value_bytes,
                   writer->values, rows * value_bytes, error));
    TRY(file_write(writer->target,
                   layout_shard_offset(layout, PART_ROW_BINS, shard) + before * width,
                   writer->row_bins, rows * width, error));
    uint64_t start = layout_shard_offset(layout, PART_COLUMN_BINS, shard) + before;
    for (size_t c = 0; c < width; c++)
        TRY(file_write(writer->target, start + c * stride,
                       writer->column_bins + c * writer->block_rows, rows, error));
    return COVEY_OK;
}

static covey_status deal_block(table_writer *writer, uint64_t first, uint64_t end,
                               covey_error *error)
{
    for (size_t shard = 0; shard < writer->layout.plan.shards; shard++) {
        size_t rows = take_rows(writer, shard, first, end);
        for (size_t done = 0; done < rows; done += PIECE_ROWS)
            bin_piece(writer, done, size_min(PIECE_ROWS, rows - done));
        TRY(append_to_shard(writer, shard, rows, error));
    }
    return COVEY_OK;
}

static covey_status write_shards(table_writer *writer, arena *memory, covey_error *error)
{
    const table_content *content = writer->content;
    size_t width = writer->layout.width;
    size_t fitting = divide_up(BLOCK_BYTES, width * cell_size(content->type));
    writer->block_rows = round_up(size_clamp(content->rows, 1, fitting), chunk_rows_for(width));
    size_t cells = writer->block_rows * width;
    writer->written = ARENA_ARRAY(memory, size_t, writer->layout.plan.shards);
    writer->block = arena_alloc(memory, cells, cell_size(content->type));
    writer->values = writer->layout.plan.shards == 1
                         ? writer->block
                         : arena_alloc(memory, cells, cell_size(content->type));
    writer->row_bins = ARENA_ARRAY(memory, uint8_t, cells);
    writer->column_bins = ARENA_ARRAY(memory, uint8_t, cells);
    if (memory->failed)
        return NO_MEMORY(error);
    for (uint64_t first = 0; first < content->rows; first += writer->block_rows) {
        size_t count = size_min(writer->block_rows, content->rows - first);
        TRY(content->supply(content->user, first, count, content->type, writer->block, error));
        TRY(deal_block(writer, first, first + count, error));
        if (writer->layout.has_checksums) /* then it is no scratch file */
            file_start_flush(writer->target);
    }
    return COVEY_OK;
}

static covey_status write_checksums(const table_writer *writer, covey_error *error)
{
    const table_layout *layout = &writer->layout;
    for (size_t shard = 0; layout->has_checksums && shard < layout->plan.shards; shard++) {
        uint32_t checksum;
        TRY(layout_shard_checksum(layout, writer->target, shard, &checksum, error));
        TRY(file_write(writer->target, layout->offset[PART_CHECKSUMS] + shard * sizeof checksum,
                       &checksum, sizeof checksum, error));
    }
    return COVEY_OK;
}

covey_status storage_write(const table_content *content, size_t shard_limit, bool durable,
                           const file *target, covey_error *error)
{
    table_writer writer = {.content = content,
                           .target = target,
                           .layout = {.plan = dealing_plan(content->rows, shard_limit),
                                      .width = content->columns->count,
                                      .type = content->type,
                                      .has_checksums = durable}};
    if (writer.layout.plan.shards > SHARD_LIMIT)
        return BAD_INPUT(error, "--shard-rows %zu gives %zu shards, and the limit is %d. Raise it.",
                         shard_limit, writer.layout.plan.shards, SHARD_LIMIT);
    TRY(write_outline(&writer, shard_limit, error));
    arena memory = {0};
    covey_status status = write_shards(&writer, &memory, error);
    arena_release(&memory);
    TRY(status);
    TRY(write_checksums(&writer, error));
    return file_publish(target, error);
}
