#include "coding/scalapack/grid.h"

#include "src/base/sizes.h"

#include <limits.h>
#include <math.h>

/* About what receiving a number costs, in multiply-adds. It only weighs traffic against balance. */
static const double TRANSFER_COST = 50;

int grid_best_rows(int ranks, size_t rows, size_t columns)
{
    int best = 1;
    double lowest = INFINITY;
    for (int down = 1; down <= ranks; down++) {
        int across = ranks / down;
        if (down * across != ranks)
            continue;
        /* For each step of the inner dimension, a rank updates its part with a column and a row,
         * most of which come from its neighbours. */
        double height = (double)divide_up(rows, (size_t)down);
        double width = (double)divide_up(columns, (size_t)across);
        double received = height * (across - 1) / across + width * (down - 1) / down;
        double cost = height * width + TRANSFER_COST * received;
        if (cost < lowest) {
            lowest = cost;
            best = down;
        }
    }
    return best;
}

process_grid grid_of_handle(int handle)
{
    process_grid grid = {.handle = handle};
    Cblacs_gridinfo(handle, &grid.rows, &grid.columns, &grid.row, &grid.column);
    return grid;
}

process_grid grid_create(MPI_Comm communicator, int rows)
{
    int ranks;
    MPI_Comm_size(communicator, &ranks);
    /* BLACS reads no return code, so after an MPI error it would go on with wrong numbers. The
     * communicators that it makes keep the handler that ours has meanwhile. */
    MPI_Errhandler ours;
    MPI_Comm_get_errhandler(communicator, &ours);
    MPI_Comm_set_errhandler(communicator, MPI_ERRORS_ARE_FATAL);
    int system = Csys2blacs_handle(communicator), handle = system;
    Cblacs_gridinit(&handle, "Column", rows, ranks / rows);
    Cfree_blacs_system_handle(system);
    system = grid_system_handle(handle);
    MPI_Comm_set_name(Cblacs2sys_handle(system), OWN_GRID_NAME);
    Cfree_blacs_system_handle(system);
    MPI_Comm_set_errhandler(communicator, ours);
    MPI_Errhandler_free(&ours);
    return grid_of_handle(handle);
}

void grid_release(const process_grid *grid)
{
    Cblacs_gridexit(grid->handle);
}

static cyclic_axis make_axis(int block, int process, int first_process, int processes)
{
    int turn = (process - first_process + processes) % processes;
    return (cyclic_axis){(size_t)block, (size_t)block, (size_t)processes, (size_t)turn};
}

cyclic_axis axis_of_rows(const process_grid *grid, const array_descriptor *layout)
{
    return make_axis(layout->block_rows, grid->row, layout->first_grid_row, grid->rows);
}

cyclic_axis axis_of_columns(const process_grid *grid, const array_descriptor *layout)
{
    return make_axis(layout->block_columns, grid->column, layout->first_grid_column, grid->columns);
}

/* The indices of the first block that are this rank's: all or none. */
static size_t owned_of_first(cyclic_axis axis)
{
    return axis.turn == 0 ? axis.first_block : 0;
}

/* Among the blocks after the first, which are all of one size. */
static size_t later_turn(cyclic_axis axis)
{
    return (axis.turn + axis.processes - 1) % axis.processes;
}

size_t axis_owned(cyclic_axis axis, size_t count)
{
    size_t later = count - size_min(count, axis.first_block);
    size_t cycle = axis.block * axis.processes, start = later_turn(axis) * axis.block;
    return size_min(count, owned_of_first(axis)) + later / cycle * axis.block +
           size_clamp(later % cycle, start, start + axis.block) - start;
}

size_t axis_index(cyclic_axis axis, size_t local)
{
    if (local < owned_of_first(axis))
        return local;
    size_t later = local - owned_of_first(axis);
    return axis.first_block +
           (later / axis.block * axis.processes + later_turn(axis)) * axis.block +
           later % axis.block;
}

size_t axis_run(cyclic_axis axis, size_t local, size_t left)
{
    size_t first = owned_of_first(axis);
    size_t in_block = local < first ? first - local : axis.block - (local - first) % axis.block;
    return axis.processes == 1 ? left : size_min(in_block, left);
}

covey_status spread_create(spread_matrix *made, const process_grid *grid, spread_shape shape,
                           covey_precision precision, arena *memory, covey_error *error)
{
    if (shape.rows > INT_MAX || shape.columns > INT_MAX)
        return BAD_INPUT(error, "ScaLAPACK takes dimensions of up to %d, not %zu", INT_MAX,
                         size_max(shape.rows, shape.columns));
    made->layout = (array_descriptor){.type = DENSE_DESCRIPTOR,
                                      .grid = grid->handle,
                                      .rows = (int)shape.rows,
                                      .columns = (int)shape.columns,
                                      .block_rows = (int)size_max(shape.block_rows, 1),
                                      .block_columns = (int)size_max(shape.block_columns, 1)};
    size_t rows = axis_owned(axis_of_rows(grid, &made->layout), shape.rows);
    size_t columns = axis_owned(axis_of_columns(grid, &made->layout), shape.columns);
    if (rows * columns > INT_MAX)
        return BAD_INPUT(error,
                         "ScaLAPACK can index %d numbers on a rank, but this one would hold %zu. "
                         "Use more than %zu ranks.",
                         INT_MAX, rows * columns, shape.rows * shape.columns / INT_MAX);
    made->layout.leading = (int)size_max(rows, 1);
    void *values = arena_alloc(memory, rows * columns, precision_bytes(precision));
    made->local = matrix_transpose(matrix_packed(values, columns, rows, precision));
    return values ? COVEY_OK : NO_MEMORY(error);
}
