#include "src/table/store/storage_block.h"

#include "src/table/binning.h"

#include <stdlib.h>

/* So few rows stay in the cache while their columns are binned. */
enum { PIECE_ROWS = 128 };

covey_status block_writer_start(block_writer *writer, size_t block_rows, arena *memory,
                                covey_error *error)
{
    size_t cells = block_rows * writer->layout.width, size = cell_size(writer->layout.type);
    writer->block_rows = block_rows;
    writer->block = arena_alloc(memory, cells, size);
    writer->values =
        writer->layout.plan.shards == 1 ? writer->block : arena_alloc(memory, cells, size);
    writer->row_bins = ARENA_ARRAY(memory, uint8_t, cells);
    writer->column_bins = ARENA_ARRAY(memory, uint8_t, cells);
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

/* Puts the shard's rows from `row` on that lie among input rows [first, end) into `values`. */
static size_t take_rows(const block_writer *writer, size_t shard, size_t row, uint64_t first,
                        uint64_t end)
{
    const row_dealing *plan = &writer->layout.plan;
    if (plan->shards == 1)
        return end - first;
    size_t row_bytes = writer->layout.width * cell_size(writer->layout.type), count = 0;
    for (size_t most = dealing_shard_rows(plan, shard) - row; count < most; count++) {
        uint64_t input_row = dealing_input_row(plan, shard, row + count);
        if (input_row >= end)
            break;
        memcpy(writer->values + count * row_bytes, writer->block + (input_row - first) * row_bytes,
               row_bytes);
    }
    return count;
}

static void bin_piece(const block_writer *writer, size_t first, size_t rows)
{
    size_t width = writer->layout.width, stride = writer->block_rows;
    cell_type type = writer->layout.type;
    for (size_t c = 0; c < width; c++) {
        const uint8_t *cells = writer->values + (first * width + c) * cell_size(type);
        uint8_t *bins = writer->column_bins + c * stride + first;
        column_bin_stored(&writer->columns[c], cells, type, width, rows, bins);
    }
    bins_transpose(writer->column_bins + first, stride, rows, width,
                   writer->row_bins + first * width);
}

static covey_status write_part(const block_writer *writer, uint64_t offset, const uint8_t *bytes,
                               size_t size, covey_error *error)
{
    return writer->task ? task_write_pages(writer->task, offset, bytes, size, error)
                        : file_write(writer->target, offset, bytes, size, error);
}

static covey_status write_to_shard(const block_writer *writer, size_t shard, size_t before,
                                   size_t rows, covey_error *error)
{
    const table_layout *layout = &writer->layout;
    size_t width = layout->width, value_bytes = width * cell_size(layout->type);
    size_t stride = dealing_shard_rows(&layout->plan, shard);
    TRY(write_part(writer, layout_shard_offset(layout, PART_VALUES, shard) + before * value_bytes,
                   writer->values, rows * value_bytes, error));
    TRY(write_part(writer, layout_shard_offset(layout, PART_ROW_BINS, shard) + before * width,
                   writer->row_bins, rows * width, error));
    uint64_t start = layout_shard_offset(layout, PART_COLUMN_BINS, shard) + before;
    for (size_t c = 0; c < width; c++)
        TRY(write_part(writer, start + c * stride, writer->column_bins + c * writer->block_rows,
                       rows, error));
    return COVEY_OK;
}

/* How many of the shard's rows precede this row of the input. */
static size_t rows_before(const row_dealing *plan, size_t shard, uint64_t input_row)
{
    size_t low = 0, high = dealing_shard_rows(plan, shard);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (dealing_input_row(plan, shard, middle) < input_row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

covey_status block_writer_deal(const block_writer *writer, uint64_t first, size_t count,
                               covey_error *error)
{
    for (size_t shard = 0; shard < writer->layout.plan.shards; shard++) {
        size_t before = rows_before(&writer->layout.plan, shard, first);
        size_t rows = take_rows(writer, shard, before, first, first + count);
        for (size_t done = 0; done < rows; done += PIECE_ROWS)
            bin_piece(writer, done, size_min(PIECE_ROWS, rows - done));
        TRY(write_to_shard(writer, shard, before, rows, error));
    }
    return COVEY_OK;
}

static void rank_levels(const uint32_t *const *ranks, const spill_entry *entry, double *cells)
{
    for (size_t c = 0; c < entry->width; c++) {
        for (size_t r = 0; ranks[c] && r < entry->rows; r++) {
            double *cell = &cells[r * entry->width + c];
            if (*cell >= 0)
                *cell = ranks[c][(size_t)*cell];
        }
    }
}

covey_status block_writer_fill(const block_writer *writer, const file *scratch, spill_run run,
                               const uint32_t *const *ranks, covey_error *error)
{
    size_t width = writer->layout.width;
    cell_type type = writer->layout.type;
    double *wide = ranks ? calloc(run.entries->rows * width, sizeof *wide) : NULL;
    covey_status status = ranks && !wide ? NO_MEMORY(error) : COVEY_OK;
    uint8_t *stored = writer->block;
    for (size_t i = 0; status == COVEY_OK && i < run.count; i++) {
        const spill_entry *entry = &run.entries[i];
        status = wide ? spill_read(scratch, entry, CELL_F64, wide, error)
                      : spill_read(scratch, entry, type, stored, error);
        if (status == COVEY_OK && wide) {
            rank_levels(ranks, entry, wide);
            cells_narrow(wide, entry->rows * width, type, stored);
        }
        stored += entry->rows * width * cell_size(type);
    }
    free(wide);
    return status;
}

void storage_block_describe(const block_writer *writer, const uint32_t *const *ranks,
                            buffer *common)
{
    buffer_put(common, &writer->layout, 1, sizeof writer->layout);
    for (size_t c = 0; c < writer->layout.width; c++) {
        const column *each = &writer->columns[c];
        bool is_ranked = ranks && ranks[c];
        buffer_put_u64(common, each->kind);
        buffer_put_u64(common, each->level_count);
        buffer_put_sized(common, each->edges, each->edge_count * sizeof(double));
        buffer_put_sized(common, is_ranked ? ranks[c] : NULL,
                         is_ranked ? each->level_count * sizeof(uint32_t) : 0);
    }
}

static covey_status store_block(const shared_task *task, arena *memory, covey_error *error)
{
    cursor common = task->common, order = task->order;
    block_writer writer = {.task = task};
    cursor_copy(&common, &writer.layout, sizeof writer.layout);
    column *columns = ARENA_ARRAY(memory, column, writer.layout.width);
    const uint32_t **ranks = ARENA_ARRAY(memory, const uint32_t *, writer.layout.width);
    bool has_ranks = false;
    for (size_t c = 0; !memory->failed && c < writer.layout.width; c++) {
        columns[c].kind = (column_kind)cursor_u64(&common);
        columns[c].level_count = cursor_u64(&common);
        cursor edges = cursor_sized(&common), ranked = cursor_sized(&common);
        columns[c].edges = (const void *)edges.next;
        columns[c].edge_count = edges.left / sizeof(double);
        ranks[c] = ranked.left > 0 ? (const void *)ranked.next : NULL;
        has_ranks |= ranked.left > 0;
        if (columns[c].kind != COLUMN_CATEGORY)
            column_build_guide(&columns[c], memory);
    }
    writer.columns = columns;
    spill_run run = spill_run_read(&order);
    TRY(block_writer_start(&writer, run.rows, memory, error));
    TRY(block_writer_fill(&writer, task->scratch, run, has_ranks ? ranks : NULL, error));
    return block_writer_deal(&writer, run.entries->first_row, run.rows, error);
}

covey_status storage_block_run(const shared_task *task, covey_error *error)
{
    arena memory = {0};
    covey_status status = store_block(task, &memory, error);
    arena_release(&memory);
    return status;
}
