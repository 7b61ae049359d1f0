#include "src/table/prepared.h"

#include "src/base/sizes.h"
#include "src/table/storage.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { COLUMN_READ_BYTES = 1 << 23 };

struct prepared_storage {
    table_layout layout;
    const uint8_t *mapping;
    size_t mapped_size;
    atomic_bool *verified; /* for each shard */
};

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
    table_layout *layout = &table->storage->layout;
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

static covey_status read_outline(prepared_table *table, archive *stored, covey_error *error)
{
    buffer edges = {0};
    covey_status status = archive_read(stored, "edges", &edges, error);
    if (status == COVEY_OK)
        status = schema_from_json(json_object_get(stored->manifest, "columns"), cursor_over(&edges),
                                  stored->path, &table->memory, &table->columns, error);
    buffer_release(&edges);
    TRY(status);
    if (!read_layout(table, stored->manifest))
        return ARCHIVE_DAMAGED(stored->path, "manifest", error);
    table_layout *layout = &table->storage->layout;
    for (table_part part = 0; part < PART_COUNT; part++)
        TRY(archive_locate(stored, table_part_names[part], layout_part_size(layout, part),
                           &layout->offset[part], error));
    return COVEY_OK;
}

static covey_status map_file(prepared_table *table, const char *path, covey_error *error)
{
    struct prepared_storage *storage = table->storage;
    TRY(file_open(&table->opened, path, error));
    size_t size = file_size(&table->opened);
    for (table_part part = 0; part < PART_COUNT; part++)
        if (storage->layout.offset[part] + layout_part_size(&storage->layout, part) > size)
            return ARCHIVE_DAMAGED(path, table_part_names[part], error);
    const void *mapping = mmap(NULL, size, PROT_READ, MAP_SHARED, table->opened.descriptor, 0);
    if (mapping == MAP_FAILED)
        return FAIL(error, COVEY_FAILED, "cannot map %s: %s", path, strerror(errno));
    storage->mapping = mapping;
    storage->mapped_size = size;
    storage->verified = ARENA_ARRAY(&table->memory, atomic_bool, table->shard_count);
    return storage->verified ? COVEY_OK : NO_MEMORY(error);
}

covey_status prepared_open(prepared_table *table, const char *path, covey_error *error)
{
    *table = (prepared_table){0};
    table->storage = ARENA_ARRAY(&table->memory, struct prepared_storage, 1);
    if (!table->storage)
        return NO_MEMORY(error);
    archive stored;
    covey_status status = archive_open(&stored, path, &table_format, error);
    if (status == COVEY_OK)
        status = read_outline(table, &stored, error);
    archive_close(&stored);
    TRY(status);
    return map_file(table, path, error);
}

void prepared_close(prepared_table *table)
{
    if (table->storage && table->storage->mapping)
        munmap((void *)table->storage->mapping, table->storage->mapped_size);
    file_release(&table->opened);
    arena_release(&table->memory);
    *table = (prepared_table){0};
}

const table_layout *prepared_layout(const prepared_table *table)
{
    return &table->storage->layout;
}

size_t prepared_shard_rows(const prepared_table *table, size_t shard)
{
    return dealing_shard_rows(&prepared_layout(table)->plan, shard);
}

uint64_t prepared_input_row(const prepared_table *table, size_t shard, size_t row)
{
    return dealing_input_row(&prepared_layout(table)->plan, shard, row);
}

covey_status prepared_verify_shard(const prepared_table *table, size_t shard, covey_error *error)
{
    const table_layout *layout = prepared_layout(table);
    if (!layout->has_checksums || atomic_load(&table->storage->verified[shard]))
        return COVEY_OK;
    uint32_t expected, found;
    TRY(file_read(&table->opened, layout->offset[PART_CHECKSUMS] + shard * sizeof expected,
                  &expected, sizeof expected, error));
    TRY(layout_shard_checksum(layout, &table->opened, shard, &found, error));
    if (found != expected)
        return BAD_INPUT(error, "%s is damaged: shard %zu fails its checksum. Import it again.",
                         table->opened.path, shard);
    atomic_store(&table->storage->verified[shard], true);
    return COVEY_OK;
}

frame prepared_shard(const prepared_table *table, size_t shard, const uint32_t *position,
                     size_t count)
{
    const table_layout *layout = prepared_layout(table);
    const uint8_t *mapping = table->storage->mapping;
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
                   .mapping = mapping};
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
    const table_layout *layout = prepared_layout(table);
    size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
    size_t size = lead + ((count - 1) * layout->width + 1) * cell_size(layout->type);
    char *window = mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_POPULATE, table->opened.descriptor,
                        (off_t)(offset - lead));
    if (window == MAP_FAILED)
        return FAIL(error, COVEY_FAILED, "cannot map %s: %s", table->opened.path, strerror(errno));
    for (size_t r = 0; r < count; r++)
        values[r] = cell_at(window + lead, layout->type, r * layout->width);
    munmap(window, size);
    return COVEY_OK;
}

covey_status prepared_read_column(const prepared_table *table, size_t shard, size_t index,
                                  double *values, covey_error *error)
{
    const table_layout *layout = prepared_layout(table);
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
    const table_layout *layout = prepared_layout(table);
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
