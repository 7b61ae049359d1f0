#include "coding/scalapack/submatrix.h"

#include "src/base/sizes.h"

#include <ctype.h>
#include <string.h>

typedef struct {
    int rows, columns;
} first_block;

static array_descriptor read_descriptor(const int *numbers, first_block *first)
{
    array_descriptor layout;
    memcpy(&layout, numbers, sizeof layout);
    *first = (first_block){layout.block_rows, layout.block_columns};
    size_t head = offsetof(array_descriptor, block_rows);
    if (layout.type == FIRST_BLOCK_DESCRIPTOR)
        memcpy((char *)&layout + head, (const char *)numbers + head + sizeof *first,
               sizeof layout - head);
    return layout;
}

static covey_status check_layout(char name, const array_descriptor *layout, first_block first,
                                 const process_grid *grid, covey_error *error)
{
    if (layout->type != DENSE_DESCRIPTOR && layout->type != FIRST_BLOCK_DESCRIPTOR)
        return BAD_INPUT(error, "the descriptor of %c has type %d, where descinit() gives 1", name,
                         layout->type);
    if (grid->rows < 1)
        return BAD_INPUT(error,
                         "the descriptor of %c names the BLACS context %d, which has no grid", name,
                         layout->grid);
    if (layout->block_rows < 1 || layout->block_columns < 1)
        return BAD_INPUT(error, "%c has blocks of %d x %d, but they must be at least 1 x 1", name,
                         layout->block_rows, layout->block_columns);
    if (first.rows < 1 || first.columns < 1)
        return BAD_INPUT(error, "%c has a first block of %d x %d, but it must be at least 1 x 1",
                         name, first.rows, first.columns);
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
    first_block first = {0};
    if (given->descriptor)
        layout = read_descriptor(given->descriptor, &first);
    if (layout.grid == NO_GRID)
        return COVEY_OK;
    process_grid grid = grid_of_handle(layout.grid);
    TRY(check_layout(given->name, &layout, first, &grid, error));
    TRY(check_bounds(given, &layout, error));

    matrix_block *place = &found->place, *owned = &found->owned;
    place->row = (size_t)given->row - 1;
    place->column = (size_t)given->column - 1;
    found->down = axis_of_rows(&grid, &layout);
    found->across = axis_of_columns(&grid, &layout);
    found->down.first_block = (size_t)first.rows;
    found->across.first_block = (size_t)first.columns;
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

covey_status submatrix_read(const submatrix *part, const matrix_reader *transpose, matrix target,
                            covey_error *error)
{
    const matrix_block *owned = &part->owned;
    for (size_t column = 0, columns; column < owned->columns; column += columns) {
        columns = axis_run(part->across, owned->column + column, owned->columns - column);
        size_t file_row = axis_index(part->across, owned->column + column) - part->place.column;
        for (size_t row = 0, rows; row < owned->rows; row += rows) {
            rows = axis_run(part->down, owned->row + row, owned->rows - row);
            TRY(matrix_read(transpose, file_row,
                            axis_index(part->down, owned->row + row) - part->place.row,
                            matrix_part(target, column, row, columns, rows), error));
        }
    }
    return COVEY_OK;
}

void submatrix_update(const submatrix *part, double alpha, matrix added, double beta)
{
    matrix own = matrix_transpose(matrix_window(part->local, part->owned));
    double term[MATRIX_RUN] = {0}, kept[MATRIX_RUN] = {0}, sum[MATRIX_RUN];
    for (size_t row = 0; row < own.rows; row++)
        for (size_t column = 0; column < own.columns; column += MATRIX_RUN) {
            size_t count = size_min(own.columns - column, MATRIX_RUN);
            if (alpha != 0)
                matrix_load(&added, row, column, count, term);
            if (beta != 0)
                matrix_load(&own, row, column, count, kept);
            for (size_t i = 0; i < count; i++)
                sum[i] = alpha * term[i] + beta * kept[i];
            matrix_store(&own, row, column, count, sum);
        }
}
