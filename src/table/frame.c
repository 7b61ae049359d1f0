#include "src/table/frame.h"

#include "src/base/sizes.h"
#include "src/table/binning.h"

#include <stdlib.h>
#include <string.h>

/* Rows that are binned together, so that they stay in the cache from one column to the next. */
enum { BINNED_ROWS = 256 };

void frame_row_values(const frame *rows, size_t row, double *values)
{
    size_t count = rows->feature_count;
    const char *stored = (const char *)rows->values + row * rows->width * cell_size(rows->type);
    if (count > 0 && rows->position[count - 1] - rows->position[0] == count - 1) {
        cells_widen(stored + rows->position[0] * cell_size(rows->type), rows->type, count, values);
        return;
    }
    for (size_t f = 0; f < count; f++)
        values[f] = cell_at(stored, rows->type, rows->position[f]);
}

covey_status frame_read_rows(const frame *rows, size_t first, size_t count, double *cells,
                             covey_error *error)
{
    const char *stored = (const char *)rows->values + first * rows->width * cell_size(rows->type);
    if (rows->mapped_file)
        return cells_read(rows->mapped_file, (uintptr_t)stored - rows->mapped_origin, rows->type,
                          count * rows->width, cells, error);
    cells_widen(stored, rows->type, count * rows->width, cells);
    return COVEY_OK;
}

frame frame_slice(const frame *rows, size_t first, size_t count)
{
    frame slice = *rows;
    slice.rows = count;
    slice.values = (const char *)rows->values + first * rows->width * cell_size(rows->type);
    slice.row_bins = rows->row_bins ? rows->row_bins + first * rows->width : NULL;
    slice.column_bins = rows->column_bins + first;
    return slice;
}

/* A frame whose features are the first cells of each row, and the room for their bins. */
static uint8_t *start_frame(frame *made, size_t rows, size_t width, size_t features, arena *memory)
{
    uint32_t *position = ARENA_ARRAY(memory, uint32_t, features);
    uint8_t *bins = ARENA_ARRAY(memory, uint8_t, rows * features + FRAME_PADDING);
    for (size_t f = 0; position && f < features; f++)
        position[f] = (uint32_t)f;
    *made = (frame){.rows = rows,
                    .width = width,
                    .feature_count = features,
                    .position = position,
                    .column_bins = bins,
                    .column_stride = rows};
    return bins;
}

covey_status frame_make_room(const frame *like, size_t count, arena *memory, frame *room,
                             covey_error *error)
{
    start_frame(room, count, like->feature_count, like->feature_count, memory);
    room->type = like->type;
    room->values = arena_alloc(memory, count, like->feature_count * cell_size(like->type));
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

covey_status frame_copy_rows(const frame *rows, const uint32_t *chosen, size_t count,
                             const frame *room, size_t first, covey_error *error)
{
    size_t features = rows->feature_count, row_bytes = features * cell_size(rows->type);
    double *row = calloc(features + 1, sizeof *row);
    if (!row)
        return NO_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        frame_row_values(rows, chosen[i], row);
        cells_narrow(row, features, rows->type, (char *)room->values + (first + i) * row_bytes);
    }
    free(row);
    for (size_t f = 0; f < features; f++) {
        const uint8_t *all = frame_feature_bins(rows, f);
        uint8_t *bins = (uint8_t *)frame_feature_bins(room, f) + first;
        for (size_t i = 0; i < count; i++)
            bins[i] = all[chosen[i]];
    }
    return COVEY_OK;
}

covey_status frame_gather(const frame *rows, const uint32_t *chosen, size_t count, arena *memory,
                          frame *gathered, covey_error *error)
{
    TRY(frame_make_room(rows, count, memory, gathered, error));
    return frame_copy_rows(rows, chosen, count, gathered, 0, error);
}

covey_status frame_add_row_bins(frame *rows, arena *memory, covey_error *error)
{
    uint8_t *bins =
        ARENA_ARRAY(memory, uint8_t, size_product(rows->rows, rows->width) + FRAME_PADDING);
    if (memory->failed)
        return NO_MEMORY(error);
    bins_transpose(rows->column_bins, rows->column_stride, rows->rows, rows->width, bins);
    rows->row_bins = bins;
    return COVEY_OK;
}

static void bin_rows(const schema *features, const void *stored, cell_type type, size_t rows,
                     size_t width, uint8_t *bins)
{
    for (size_t first = 0; first < rows; first += BINNED_ROWS)
        for (size_t f = 0; f < features->count; f++)
            column_bin_stored(&features->columns[f],
                              (const char *)stored + (first * width + f) * cell_size(type), type,
                              width, size_min(BINNED_ROWS, rows - first), bins + f * rows + first);
}

covey_status frame_from_values(const schema *features, const double *values, size_t rows,
                               size_t width, arena *memory, frame *made, covey_error *error)
{
    uint8_t *bins = start_frame(made, rows, width, features->count, memory);
    size_t count = rows * width;
    uint8_t *bytes = cells_are_bytes(values, count) ? ARENA_ARRAY(memory, uint8_t, count) : NULL;
    if (memory->failed)
        return NO_MEMORY(error);
    if (bytes) { /* their bins are looked up, which more than repays the copy */
        cells_narrow(values, count, CELL_U8, bytes);
        bin_rows(features, bytes, CELL_U8, rows, width, bins);
    } else {
        bin_rows(features, values, CELL_F64, rows, width, bins);
    }
    made->type = CELL_F64;
    made->values = values;
    return COVEY_OK;
}
