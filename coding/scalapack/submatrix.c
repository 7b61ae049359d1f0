#include "coding/scalapack/submatrix.h"

#include "src/base/sizes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { TILE_ROWS = 4096, TILE_COLUMNS = 16 };

static covey_status check_layout(char name, const array_descriptor *layout,
                                 const process_grid *grid, covey_error *error)
{
    if (layout->type != DENSE_DESCRIPTOR)
        return BAD_INPUT(error, "the descriptor of %c has type %d, where descinit() gives 1", name,
                         layout->type);
    if (grid->rows < 1)
        return BAD_INPUT(error,
                         "the descriptor of %c names the BLACS context %d, which has no grid", name,
                         layout->grid);
    if (layout->block_rows < 1 || layout->block_columns < 1)
        return BAD_INPUT(error, "%c has blocks of %d x %d, but they must be at least 1 x 1", name,
                         layout->block_rows, layout->block_columns);
    if (layout->first_grid_row < 0 || layout->first_grid_row >= grid->rows ||
        layout->first_grid_column < 0 || layout->first_grid_column >= grid->columns)
        return BAD_INPUT(error,
                         "%c starts on process (%d, %d), which is not in its %d x %d grid. "
                         "Replicated matrices are not supported.",
                         name, layout->first_grid_row, layout->first_grid_column, grid->rows,
                         grid->columns);
    return COVEY_OK;
}

static covey_status check_bounds(const submatrix_arguments *given, const array_descriptor *layout,
                                 covey_error *error)
{
    int letter = tolower(given->name);
    if (given->row < 1 || given->column < 1)
        return BAD_INPUT(error, "i%c and j%c count from 1, but are %d and %d", letter, letter,
                         given->row, given->column);
    bool fits = (int64_t)given->row - 1 + given->rows <= layout->rows &&
                (int64_t)given->column - 1 + given->columns <= layout->columns;
    if (!fits && given->rows > 0 && given->columns > 0)
        return BAD_INPUT(error, "%c is %d x %d, and has no %d x %d submatrix from (%d, %d) on",
                         given->name, layout->rows, layout->columns, given->rows, given->columns,
                         given->row, given->column);
    return COVEY_OK;
}

covey_status submatrix_locate(submatrix *found, const submatrix_arguments *given,
                              covey_precision precision, covey_error *error)
{
    *found = (submatrix){.place = {0, 0, (size_t)given->rows, (size_t)given->columns}};
    array_descriptor layout = {.grid = NO_GRID};
    if (given->descriptor)
        memcpy(&layout, given->descriptor, sizeof layout);
    if (layout.grid == NO_GRID)
        return COVEY_OK;
    process_grid grid = grid_of_handle(layout.grid);
    TRY(check_layout(given->name, &layout, &grid, error));
    TRY(check_bounds(given, &layout, error));

    matrix_block *place = &found->place, *owned = &found->owned;
    place->row = (size_t)given->row - 1;
    place->column = (size_t)given->column - 1;
    found->down = axis_of_rows(&grid, &layout);
    found->across = axis_of_columns(&grid, &layout);
    owned->row = axis_owned(found->down, place->row);
    owned->column = axis_owned(found->across, place->column);
    owned->rows = axis_owned(found->down, place->row + place->rows) - owned->row;
    owned->columns = axis_owned(found->across, place->column + place->columns) - owned->column;
    if (owned->rows == 0 || owned->columns == 0)
        return COVEY_OK;

    size_t rows = axis_owned(found->down, (size_t)layout.rows);
    if (layout.leading < (int)rows)
        return BAD_INPUT(error,
                         "the leading dimension of %c is %d, but this rank has %zu rows of it",
                         given->name, layout.leading, rows);
    if (!given->values)
        return BAD_INPUT(error, "%c is NULL, but this rank has a part of it", given->name);
    size_t columns = axis_owned(found->across, (size_t)layout.columns);
    found->local = (matrix){given->values, rows, columns, (size_t)layout.leading, precision, true};
    return COVEY_OK;
}

submatrix submatrix_whole(const spread_matrix *of, const process_grid *grid)
{
    return (submatrix){.place = {0, 0, (size_t)of->layout.rows, (size_t)of->layout.columns},
                       .down = axis_of_rows(grid, &of->layout),
                       .across = axis_of_columns(grid, &of->layout),
                       .owned = {0, 0, of->local.rows, of->local.columns},
                       .local = of->local};
}

typedef struct {
    double alpha, beta;
    const matrix_reader *source;
    double *added, *kept; /* room for a tile each; `kept` stays zero if beta is */
} update;

/* `tile` is a transpose, and belongs at (`row`, `column`) of the file. */
static covey_status update_tile(const update *sum, size_t row, size_t column, matrix tile,
                                covey_error *error)
{
    matrix added = matrix_packed(sum->added, tile.rows, tile.columns, COVEY_FLOAT64);
    if (sum->alpha != 0)
        TRY(matrix_read(sum->source, row, column, added, error));
    if (sum->beta != 0)
        matrix_copy(matrix_packed(sum->kept, tile.rows, tile.columns, COVEY_FLOAT64), tile);
    for (size_t i = 0; i < tile.rows * tile.columns; i++)
        sum->added[i] =
            (sum->alpha != 0 ? sum->alpha * sum->added[i] : 0) + sum->beta * sum->kept[i];
    matrix_copy(tile, added);
    return COVEY_OK;
}

static covey_status update_tiles(const submatrix *part, const update *sum, covey_error *error)
{
    const matrix_block *owned = &part->owned;
    size_t bottom = owned->row + owned->rows, right = owned->column + owned->columns;
    for (matrix_block tile = *owned; tile.column < right; tile.column += tile.columns) {
        tile.columns =
            axis_run(part->across, tile.column, size_min(right - tile.column, TILE_COLUMNS));
        for (tile.row = owned->row; tile.row < bottom; tile.row += tile.rows) {
            tile.rows = axis_run(part->down, tile.row, size_min(bottom - tile.row, TILE_ROWS));
            TRY(update_tile(sum, axis_index(part->across, tile.column) - part->place.column,
                            axis_index(part->down, tile.row) - part->place.row,
                            matrix_transpose(matrix_window(part->local, tile)), error));
        }
    }
    return COVEY_OK;
}

covey_status submatrix_update(const submatrix *part, double alpha, const matrix_reader *transpose,
                              double beta, covey_error *error)
{
    double *room = calloc(2 * TILE_ROWS * TILE_COLUMNS, sizeof *room);
    if (!room)
        return NO_MEMORY(error);
    update sum = {alpha, beta, transpose, room, room + TILE_ROWS * TILE_COLUMNS};
    covey_status status = update_tiles(part, &sum, error);
    free(room);
    return status;
}
