#include "ensembles/stacked_table.h"

#include "src/base/sizes.h"
#include "src/table/bin_fit.h"

#include <string.h>

/* Every rank holds the whole table, at ten bytes a cell. */
enum { OUTPUT_COLUMN_LIMIT = 256, CELL_LIMIT = 1 << 26 };

size_t stacked_table_room(const problem *posed, size_t rows)
{
    size_t columns = size_min(CELL_LIMIT / rows, COLUMN_LIMIT), features = posed->features.count;
    if (columns <= features)
        return 0;
    return size_min(columns - features, OUTPUT_COLUMN_LIMIT) / posed->goal.width;
}

static void fill_cells(const labelled_frame *shard, const float *outputs, size_t member_count,
                       size_t width, double *cells)
{
    size_t rows = shard->rows.rows;
    for (size_t row = 0; row < rows; row++) {
        frame_row_values(&shard->rows, row, cells);
        cells += shard->rows.feature_count;
        for (size_t member = 0; member < member_count; member++)
            for (size_t k = 0; k < width; k++)
                *cells++ =
                    shard->weights[row] > 0 ? outputs[(member * rows + row) * width + k] : NAN;
    }
}

static covey_status describe_columns(stacked_table *table, const problem *posed,
                                     const double *cells, size_t rows, size_t count,
                                     covey_error *error)
{
    column *columns = ARENA_ARRAY(&table->memory, column, count);
    if (!columns)
        return NO_MEMORY(error);
    size_t features = posed->features.count, width = posed->goal.width;
    memcpy(columns, posed->features.columns, features * sizeof *columns);
    for (size_t i = features; i < count; i++) {
        columns[i].kind = COLUMN_NUMBER;
        columns[i].name = arena_printf(&table->memory, "member %zu, output %zu",
                                       (i - features) / width, (i - features) % width);
        column_sample sample = {cells + i, rows, count, NAN, NAN};
        TRY(column_fit_bins(&columns[i], &sample, &table->memory, error));
    }
    table->posed = (problem){{columns, count}, posed->goal};
    return table->memory.failed ? NO_MEMORY(error) : COVEY_OK;
}

covey_status stacked_table_make(stacked_table *table, const problem *posed,
                                const labelled_frame *shard, const float *outputs,
                                size_t member_count, covey_error *error)
{
    arena *memory = &table->memory;
    size_t rows = shard->rows.rows;
    size_t count = posed->features.count + member_count * posed->goal.width;
    double *cells = ARENA_ARRAY(memory, double, size_product(rows, count));
    if (memory->failed)
        return NO_MEMORY(error);
    fill_cells(shard, outputs, member_count, posed->goal.width, cells);
    TRY(describe_columns(table, posed, cells, rows, count, error));

    table->rows = *shard;
    frame *made = &table->rows.rows;
    TRY(frame_from_values(&table->posed.features, cells, rows, count, memory, made, error));
    return frame_add_row_bins(made, memory, error);
}

void stacked_table_release(stacked_table *table)
{
    arena_release(&table->memory);
    *table = (stacked_table){0};
}
