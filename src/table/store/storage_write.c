#include "src/table/store/storage_write.h"

#include "src/base/json.h"
#include "src/table/store/storage_block.h"

/* A block is large, because each of its columns takes a write for each shard. */
enum { BLOCK_BYTES = 1 << 23 };

typedef struct {
    const table_content *content;
    block_writer blocks;
    size_t entries_each; /* of a block */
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
    table_layout *layout = &writer->blocks.layout;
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
                              ? archive_write(writer->blocks.target, &table_format, manifest,
                                              arrays, COUNT_OF(arrays), error)
                              : NO_MEMORY(error);
    for (table_part part = 0; part < PART_COUNT; part++)
        layout->offset[part] = arrays[part].offset;
    json_decref(manifest);
    buffer_release(&edges);
    return status;
}

static void order_block(void *user, size_t block, buffer *order)
{
    const table_writer *writer = user;
    spill_run_write(spill_run_at(writer->content->parked, block, writer->entries_each), order);
}

static covey_status take_block(void *user, size_t block, cursor result, covey_error *error)
{
    (void)block;
    return pass_write_edges(((const table_writer *)user)->blocks.target, result, error);
}

static covey_status offer_blocks(table_writer *writer, size_t block_bytes, bool *are_written,
                                 covey_error *error)
{
    const table_content *content = writer->content;
    shared_pass pass = {.run = storage_block_run,
                        .count = spill_run_count(content->parked, writer->entries_each),
                        .parked = content->parked,
                        .target = writer->blocks.target,
                        .target_bytes = file_size(writer->blocks.target),
                        .target_is_kept = writer->blocks.layout.has_checksums,
                        .owner_bytes = content->owner_bytes,
                        .task_bytes = 2 * block_bytes,
                        .order = order_block,
                        .take = take_block,
                        .user = writer};
    storage_block_describe(&writer->blocks, content->ranks, &pass.common);
    return pass_offer(content->helpers, &pass, are_written, error);
}

static covey_status fill_block(const table_writer *writer, size_t block, uint64_t first,
                               size_t count, covey_error *error)
{
    const table_content *content = writer->content;
    if (!content->parked)
        return content->supply(content->user, first, count, writer->blocks.block, error);
    TRY(stop_check(&content->stop, error));
    if (!content->helpers) /* so that the rows are not on disk twice */
        spill_discard_before(content->parked, first);
    return block_writer_fill(&writer->blocks, content->parked->scratch,
                             spill_run_at(content->parked, block, writer->entries_each),
                             content->ranks, error);
}

static covey_status write_shards(table_writer *writer, arena *memory, covey_error *error)
{
    const table_content *content = writer->content;
    const table_helpers *helpers = content->helpers;
    size_t width = content->columns->count, row_bytes = width * cell_size(content->type);
    size_t wanted = helpers && helpers->task_bytes ? helpers->task_bytes : BLOCK_BYTES;
    writer->entries_each = divide_up(size_clamp(content->rows, 1, divide_up(wanted, row_bytes)),
                                     chunk_rows_for(width));
    size_t block_rows = writer->entries_each * chunk_rows_for(width);
    bool are_written = false;
    if (content->parked)
        TRY(spill_cut(content->parked, chunk_rows_for(width), error));
    if (helpers && content->rows > block_rows)
        TRY(offer_blocks(writer, block_rows * row_bytes, &are_written, error));
    if (are_written)
        return COVEY_OK;
    TRY(block_writer_start(&writer->blocks, block_rows, memory, error));
    for (uint64_t first = 0; first < content->rows; first += block_rows) {
        size_t count = size_min(block_rows, content->rows - first);
        TRY(fill_block(writer, first / block_rows, first, count, error));
        TRY(block_writer_deal(&writer->blocks, first, count, error));
        if (writer->blocks.layout.has_checksums) /* then it is no scratch file */
            file_start_flush(writer->blocks.target);
    }
    return COVEY_OK;
}

static covey_status write_checksums(const block_writer *writer, covey_error *error)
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
    table_layout layout = {.plan = dealing_plan(content->rows, shard_limit),
                           .width = content->columns->count,
                           .type = content->type,
                           .has_checksums = durable};
    table_writer writer = {.content = content,
                           .blocks = {layout, content->columns->columns, .target = target}};
    if (layout.plan.shards > SHARD_LIMIT)
        return BAD_INPUT(error, "--shard-rows %zu gives %zu shards, and the limit is %d. Raise it.",
                         shard_limit, layout.plan.shards, SHARD_LIMIT);
    TRY(write_outline(&writer, shard_limit, error));
    arena memory = {0};
    covey_status status = write_shards(&writer, &memory, error);
    arena_release(&memory);
    TRY(status);
    TRY(write_checksums(&writer.blocks, error));
    return file_publish(target, error);
}
