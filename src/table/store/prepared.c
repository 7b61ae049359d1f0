#include "src/table/store/prepared.h"

#include <stdatomic.h>
#include <string.h>

enum { COLUMN_READ_BYTES = 1 << 23 };

bool prepared_is_file(const char *path)
{
    return archive_is(path, &table_format);
}

static bool read_layout(prepared_table *table, json_t *manifest)
{
    json_int_t rows, shard_limit, stripe_rows;
    const char *type_name;
    int has_checksums;
    if (json_unpack(manifest, "{sI sI sI ss sb}", "rows", &rows, "shard_limit", &shard_limit,
                    "stripe_rows", &stripe_rows, "cell_type", &type_name, "checksums",
                    &has_checksums) != 0 ||
        rows < 0 || shard_limit < 1 || shard_limit > SHARD_ROW_LIMIT || stripe_rows < 1 ||
        stripe_rows > shard_limit || table->columns.count == 0)
        return false;
    table_layout *layout = &table->layout;
    *layout = (table_layout){.plan = dealing_plan((uint64_t)rows, (size_t)shard_limit),
                             .width = table->columns.count,
                             .has_checksums = has_checksums};
    layout->plan.stripe_rows = (size_t)stripe_rows;
    while (layout->type < CELL_F64 && strcmp(type_name, cell_type_names[layout->type]) != 0)
        layout->type++;
    table->rows = layout->plan.rows;
    table->shard_limit = (size_t)shard_limit;
    table->shard_count = layout->plan.shards;
    return strcmp(type_name, cell_type_names[layout->type]) == 0 &&
           table->shard_count <= SHARD_LIMIT;
}

static bool read_gaps(prepared_table *table, const json_t *listed)
{
    size_t count = json_array_size(listed);
    row_gap *gaps = ARENA_ARRAY(&table->memory, row_gap, count);
    json_int_t earlier = 0, row, rows;
    for (size_t i = 0; gaps && i < count; i++, earlier = row) {
        if (json_unpack(json_array_get(listed, i), "[II]", &row, &rows) != 0 || row < earlier ||
            (uint64_t)row > table->rows || rows < 1)
            return false;
        gaps[i] = (row_gap){(uint64_t)row, (uint64_t)rows};
    }
    table->gaps = (gap_list){gaps, count};
    return gaps != NULL;
}

static covey_status read_outline(prepared_table *table, archive *stored, covey_error *error)
{
    buffer edges = {0};
    covey_status status = archive_read(stored, "edges", &edges, error);
    if (status == COVEY_OK)
        status = schema_from_json(json_object_get(stored->manifest, "columns"), cursor_over(&edges),
                                  stored->path, &table->memory, &table->columns, error);
    buffer_release(&edges);
    TRY(status);
    if (!read_layout(table, stored->manifest) ||
        !read_gaps(table, json_object_get(stored->manifest, "gaps")))
        return ARCHIVE_DAMAGED(stored->path, "manifest", error);
    table_layout *layout = &table->layout;
    for (table_part part = 0; part < PART_COUNT; part++)
        TRY(archive_locate(stored, table_part_names[part], layout_part_size(layout, part),
                           &layout->offset[part], error));
    return COVEY_OK;
}

static covey_status map_file(prepared_table *table, const char *path, covey_error *error)
{
    size_t size = file_size(&table->opened);
    for (table_part part = 0; part < PART_COUNT; part++)
        if (table->layout.offset[part] + layout_part_size(&table->layout, part) > size)
            return ARCHIVE_DAMAGED(path, table_part_names[part], error);
    TRY(window_open(&table->whole, &table->opened, 0, size, false, error));
    table->verified = ARENA_ARRAY(&table->memory, atomic_bool, table->shard_count);
    return table->verified ? COVEY_OK : NO_MEMORY(error);
}

covey_status prepared_open(prepared_table *table, const char *path, covey_error *error)
{
    *table = (prepared_table){0};
    archive stored;
    covey_status status = archive_open(&stored, path, &table_format, error);
    if (status == COVEY_OK)
        status = read_outline(table, &stored, error);
    status = archive_confirm(&stored, status, error);
    table->opened = file_take(&stored.source);
    archive_close(&stored);
    TRY(status);
    return map_file(table, path, error);
}

bool prepared_is_imported(const prepared_table *table)
{
    return table->layout.has_checksums;
}

covey_status prepared_check_version(const prepared_table *table, file_stamp roots,
                                    covey_error *error)
{
    bool agrees = !prepared_is_imported(table) || stamps_agree(roots, table->opened.stamp);
    return agrees ? COVEY_OK : FILE_DIFFERS(table->opened.path, error);
}

void prepared_close(prepared_table *table)
{
    window_close(&table->whole);
    file_release(&table->opened);
    arena_release(&table->memory);
    *table = (prepared_table){0};
}

size_t prepared_shard_rows(const prepared_table *table, size_t shard)
{
    return dealing_shard_rows(&table->layout.plan, shard);
}

uint64_t prepared_input_row(const prepared_table *table, size_t shard, size_t row)
{
    return dealing_input_row(&table->layout.plan, shard, row);
}

covey_status prepared_verify_shard(const prepared_table *table, size_t shard, covey_error *error)
{
    const table_layout *layout = &table->layout;
    if (!layout->has_checksums || atomic_load(&table->verified[shard]))
        return COVEY_OK;
    uint32_t expected, found;
    TRY(file_read(&table->opened, layout->offset[PART_CHECKSUMS] + shard * sizeof expected,
                  &expected, sizeof expected, error));
    TRY(layout_shard_checksum(layout, &table->opened, shard, &found, error));
    if (found != expected)
        return BAD_INPUT(error, "%s is damaged: shard %zu fails its checksum. Import it again.",
                         table->opened.path, shard);
    atomic_store(&table->verified[shard], true);
    return COVEY_OK;
}

void prepared_trust(const prepared_table *table)
{
    for (size_t shard = 0; shard < table->shard_count; shard++)
        atomic_store(&table->verified[shard], true);
}

frame prepared_shard(const prepared_table *table, size_t shard, const uint32_t *position,
                     size_t count)
{
    const table_layout *layout = &table->layout;
    const uint8_t *mapping = table->whole.bytes;
    size_t rows = prepared_shard_rows(table, shard);
    return (frame){.rows = rows,
                   .width = layout->width,
                   .feature_count = count,
                   .position = position,
                   .type = layout->type,
                   .values = mapping + layout_shard_offset(layout, PART_VALUES, shard),
                   .row_bins = mapping + layout_shard_offset(layout, PART_ROW_BINS, shard),
                   .column_bins = mapping + layout_shard_offset(layout, PART_COLUMN_BINS, shard),
                   .column_stride = rows,
                   .mapped_file = &table->opened,
                   .mapped_origin = (uintptr_t)mapping};
}

size_t prepared_shard_bytes(const prepared_table *table, unsigned forms)
{
    const table_layout *layout = &table->layout;
    size_t cell = (forms & SHARD_VALUES ? cell_size(layout->type) : 0) +
                  ((forms & SHARD_ROW_BINS) != 0) + ((forms & SHARD_COLUMN_BINS) != 0);
    return divide_up(table->rows, table->shard_count) * layout->width * cell;
}

covey_status prepared_map_shard(const prepared_table *table, size_t shard, unsigned fetched,
                                file_window windows[SHARD_FORM_COUNT], frame *rows,
                                covey_error *error)
{
    const table_layout *layout = &table->layout;
    for (table_part part = PART_VALUES; part < PART_CHECKSUMS; part++) {
        uint64_t start = layout_shard_offset(layout, part, shard);
        size_t size = layout_shard_offset(layout, part, shard + 1) - start;
        TRY(window_open(&windows[part], &table->opened, start,
                        size + (part == PART_VALUES ? 0 : FRAME_PADDING), fetched >> part & 1,
                        error));
    }
    rows->values = windows[PART_VALUES].bytes;
    rows->row_bins = windows[PART_ROW_BINS].bytes;
    rows->column_bins = windows[PART_COLUMN_BINS].bytes;
    rows->mapped_origin = (uintptr_t)rows->values - layout_shard_offset(layout, PART_VALUES, shard);
    return COVEY_OK;
}

void prepared_drop_pages(const prepared_table *table)
{
    window_drop_pages(&table->whole);
}

frame prepared_all_values(const prepared_table *table, const uint32_t *position, size_t count)
{
    frame all = prepared_shard(table, 0, position, count);
    all.rows = table->rows;
    all.row_bins = all.column_bins = NULL;
    return all;
}

/* Through a mapping of its own, so that only the cells wanted are copied, and none stays resident.
 */
static covey_status pick_cells(const prepared_table *table, uint64_t offset, size_t count,
                               double *values, covey_error *error)
{
    const table_layout *layout = &table->layout;
    size_t size = ((count - 1) * layout->width + 1) * cell_size(layout->type);
    file_window window;
    TRY(window_open(&window, &table->opened, offset, size, true, error));
    for (size_t r = 0; r < count; r++)
        values[r] = cell_at(window.bytes, layout->type, r * layout->width);
    window_close(&window);
    return COVEY_OK;
}

covey_status prepared_read_column(const prepared_table *table, size_t shard, size_t index,
                                  double *values, covey_error *error)
{
    TRY(prepared_verify_shard(table, shard, error));
    const table_layout *layout = &table->layout;
    size_t rows = prepared_shard_rows(table, shard), size = cell_size(layout->type);
    size_t row_bytes = layout->width * size, step = divide_up(COLUMN_READ_BYTES, row_bytes);
    uint64_t start = layout_shard_offset(layout, PART_VALUES, shard) + index * size;
    for (size_t first = 0; first < rows; first += step)
        TRY(pick_cells(table, start + first * row_bytes, size_min(step, rows - first),
                       values + first, error));
    return COVEY_OK;
}

covey_status prepared_read_rows(const prepared_table *table, const shard_row *chosen, size_t count,
                                void *stored, covey_error *error)
{
    const table_layout *layout = &table->layout;
    size_t row_bytes = layout->width * cell_size(layout->type);
    for (size_t i = 0; i < count;) {
        shard_row first = chosen[i];
        size_t run = 1;
        while (i + run < count && chosen[i + run].shard == first.shard &&
               chosen[i + run].row == first.row + run)
            run++;
        TRY(prepared_verify_shard(table, first.shard, error));
        uint64_t start = layout_shard_offset(layout, PART_VALUES, first.shard);
        TRY(file_read(&table->opened, start + first.row * row_bytes, (char *)stored + i * row_bytes,
                      run * row_bytes, error));
        i += run;
    }
    return COVEY_OK;
}

covey_status prepared_sample_rows(const prepared_table *table, size_t count, random_stream *random,
                                  arena *memory, double **cells, covey_error *error)
{
    size_t cell_count = count * table->columns.count;
    shard_row *chosen = ARENA_ARRAY(memory, shard_row, count);
    void *stored = arena_alloc(memory, cell_count, cell_size(table->layout.type));
    *cells = ARENA_ARRAY(memory, double, cell_count);
    if (memory->failed)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        uint64_t start = i * table->rows / count, end = (i + 1) * table->rows / count;
        chosen[i] =
            dealing_destination(&table->layout.plan, start + random_below(random, end - start));
    }
    TRY(prepared_read_rows(table, chosen, count, stored, error));
    cells_widen(stored, table->layout.type, cell_count, *cells);
    return COVEY_OK;
}
