#include "tests/support/frames.h"

#include "src/table/bin_fit.h"
#include "src/table/binning.h"

#include <math.h>
#include <stdlib.h>

static void require(bool condition)
{
    if (!condition)
        abort();
}

static column test_column(arena *memory, size_t index, const column_sample *cells,
                          size_t level_count)
{
    column made = {.name = arena_printf(memory, "x%zu", index), .spread = 1, .deviation = 1};
    for (size_t r = 0; r < cells->count; r++)
        made.missing_count += isnan(cells->cells[r * cells->stride]) != 0;
    if (level_count == 0) {
        require(column_fit_bins(&made, cells, memory, NULL) == COVEY_OK);
        return made;
    }
    const char **levels = ARENA_ARRAY(memory, const char *, level_count);
    require(levels != NULL);
    for (size_t i = 0; i < level_count; i++)
        levels[i] = arena_printf(memory, "level%zu", i);
    made.kind = COLUMN_CATEGORY;
    made.levels = levels;
    made.level_count = level_count;
    return made;
}

frame test_frame(arena *memory, const double *values, size_t rows, size_t width,
                 const size_t *level_counts, schema *features)
{
    column *columns = ARENA_ARRAY(memory, column, width);
    const double *copy = arena_copy(memory, values, rows * width, sizeof *values);
    uint8_t *row_bins = ARENA_ARRAY(memory, uint8_t, rows * width + FRAME_PADDING);
    require(!memory->failed);
    for (size_t c = 0; c < width; c++) {
        column_sample cells = {copy + c, rows, width, NAN, NAN};
        columns[c] = test_column(memory, c, &cells, level_counts ? level_counts[c] : 0);
    }
    *features = (schema){columns, width};
    frame made;
    require(frame_from_values(features, copy, rows, width, memory, &made, NULL) == COVEY_OK);
    bins_transpose(made.column_bins, made.column_stride, rows, width, row_bins);
    made.row_bins = row_bins;
    return made;
}
