#include "coding/scalapack/cholesky.h"

#include "coding/scalapack/grid.h"
#include "coding/scalapack/lockstep.h"
#include "src/base/sizes.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 128, PANEL_ROWS = 512 };

/* ScaLAPACK counts the bytes of a panel in an int, as it redistributes and multiplies them. */
enum { WIDEST_PANEL = 1 << 18 };

static const int FIRST = 1;
static const double ONE = 1;

/* Rows of X or Y, which ScaLAPACK sees as columns: a panel from each rank, and the same panels
 * spread over the grid. */
typedef struct {
    spread_matrix supplied, spread;
} panels;

typedef struct {
    const ridge_problem *problem;
    lockstep ranks;
    process_grid line, grid;
    arena memory;
    size_t panel_rows;
    panels design, targets;
    spread_matrix gram;     /* the lower half of X'X, then its factor */
    spread_matrix solution; /* X'Y, then W */
    spread_matrix gathered; /* W, all on the root */
} solver;

static covey_status create(solver *self, spread_matrix *made, const process_grid *grid,
                           spread_shape shape, covey_error *error)
{
    return spread_create(made, grid, shape, COVEY_FLOAT64, &self->memory, error);
}

static covey_status create_panels(solver *self, panels *made, size_t width, covey_error *error)
{
    size_t rows = self->panel_rows * (size_t)self->ranks.size;
    TRY(create(self, &made->supplied, &self->line,
               (spread_shape){width, rows, width, self->panel_rows}, error));
    return create(self, &made->spread, &self->grid, (spread_shape){width, rows, BLOCK, BLOCK},
                  error);
}

static covey_status allocate(solver *self, covey_error *error)
{
    size_t n = self->problem->columns, targets = self->problem->targets;
    if (size_max(n, targets) > WIDEST_PANEL)
        return BAD_INPUT(error,
                         "solver=cholesky takes a design of up to %d columns, not %zu. Drop the "
                         "solver.",
                         WIDEST_PANEL, size_max(n, targets));
    TRY(create(self, &self->gram, &self->grid, (spread_shape){n, n, BLOCK, BLOCK}, error));
    TRY(create(self, &self->solution, &self->grid, (spread_shape){n, targets, BLOCK, BLOCK},
               error));
    TRY(create(self, &self->gathered, &self->line, (spread_shape){n, targets, n, targets}, error));
    TRY(create_panels(self, &self->design, n, error));
    return create_panels(self, &self->targets, targets, error);
}

static void redistribute(const solver *self, const spread_matrix *from, const spread_matrix *to)
{
    Cpdgemr2d(from->layout.rows, from->layout.columns, from->local.data, FIRST, FIRST,
              &from->layout, to->local.data, FIRST, FIRST, &to->layout, self->line.handle);
}

/* A rank that has run out of rows supplies zeros, which add nothing. */
static covey_status supply_panel(const solver *self, size_t first, covey_error *error)
{
    const ridge_problem *problem = self->problem;
    double *design = self->design.supplied.local.data;
    double *targets = self->targets.supplied.local.data;
    memset(design, 0, self->panel_rows * problem->columns * sizeof *design);
    memset(targets, 0, self->panel_rows * problem->targets * sizeof *targets);
    if (first >= problem->rows)
        return COVEY_OK;
    size_t count = size_min(self->panel_rows, problem->rows - first);
    return problem->supply(problem->user, first, count, design, targets, error);
}

static void add_panels(const solver *self)
{
    const spread_matrix *x = &self->design.spread, *y = &self->targets.spread;
    const spread_matrix *gram = &self->gram, *moments = &self->solution;
    redistribute(self, &self->design.supplied, x);
    redistribute(self, &self->targets.supplied, y);
    pdsyrk_("Lower", "N", &x->layout.rows, &x->layout.columns, &ONE, x->local.data, &FIRST, &FIRST,
            &x->layout, &ONE, gram->local.data, &FIRST, &FIRST, &gram->layout);
    pdgemm_("N", "T", &x->layout.rows, &y->layout.rows, &x->layout.columns, &ONE, x->local.data,
            &FIRST, &FIRST, &x->layout, y->local.data, &FIRST, &FIRST, &y->layout, &ONE,
            moments->local.data, &FIRST, &FIRST, &moments->layout);
}

static void add_penalties(const solver *self)
{
    const matrix *local = &self->gram.local;
    cyclic_axis down = axis_of_rows(&self->grid, &self->gram.layout);
    cyclic_axis across = axis_of_columns(&self->grid, &self->gram.layout);
    for (size_t column = 0; column < local->columns; column++) {
        size_t index = axis_index(across, column), row = axis_owned(down, index);
        if (axis_index(down, row) == index)
            ((double *)local->data)[column * local->stride + row] +=
                self->problem->penalties[index];
    }
}

/* All ranks learn the same `info`. */
static covey_status factor_and_solve(const solver *self, covey_error *error)
{
    const spread_matrix *gram = &self->gram, *solution = &self->solution;
    int info;
    pdpotrf_("L", &gram->layout.rows, gram->local.data, &FIRST, &FIRST, &gram->layout, &info, 1);
    if (info > 0)
        return BAD_INPUT(error,
                         "the ridge problem has no single solution: to rounding, column %d of its "
                         "design depends on those before it. Raise the penalty.",
                         info);
    if (info == 0)
        pdpotrs_("L", &gram->layout.rows, &solution->layout.columns, gram->local.data, &FIRST,
                 &FIRST, &gram->layout, solution->local.data, &FIRST, &FIRST, &solution->layout,
                 &info, 1);
    if (info != 0)
        return FAIL(error, COVEY_FAILED, "ScaLAPACK's Cholesky solver refused argument %d", -info);
    return COVEY_OK;
}

static covey_status hand_over(matrix gathered, double *coefficients, covey_error *error)
{
    for (size_t i = 0; i < gathered.rows * gathered.columns; i++)
        if (!isfinite(((const double *)gathered.data)[i]))
            return BAD_INPUT(error, "the ridge problem holds NaN, infinity, or numbers whose "
                                    "squares overflow");
    matrix_copy(matrix_packed(coefficients, gathered.rows, gathered.columns, COVEY_FLOAT64),
                gathered);
    return COVEY_OK;
}

static covey_status solve_on_grids(solver *self, double *coefficients, covey_error *error)
{
    const lockstep *ranks = &self->ranks;
    int64_t most_rows = (int64_t)self->problem->rows;
    TRY(lockstep_reduce(ranks, MPI_MAX, &most_rows, error));
    self->panel_rows = size_clamp((size_t)most_rows, 1, PANEL_ROWS);
    TRY(lockstep_agree(ranks, allocate(self, error), error));
    for (size_t first = 0; first < (size_t)most_rows; first += self->panel_rows) {
        TRY(lockstep_agree(ranks, supply_panel(self, first, error), error));
        add_panels(self);
    }
    add_penalties(self);
    TRY(lockstep_agree(ranks, factor_and_solve(self, error), error));
    redistribute(self, &self->solution, &self->gathered);
    covey_status status =
        ranks->rank == ROOT ? hand_over(self->gathered.local, coefficients, error) : COVEY_OK;
    return lockstep_agree(ranks, status, error);
}

static covey_status solve(solver *self, size_t cores, double *coefficients, covey_error *error)
{
    const ridge_problem *problem = self->problem;
    lockstep *ranks = &self->ranks;
    lockstep_use_threads(ranks, problem->threads ? problem->threads : cores);
    self->line = grid_create(ranks->communicator, 1);
    self->grid = grid_create(ranks->communicator,
                             grid_best_rows(ranks->size, problem->columns, problem->columns));
    covey_status status = solve_on_grids(self, coefficients, error);
    grid_release(&self->grid);
    grid_release(&self->line);
    arena_release(&self->memory);
    return status;
}

covey_status cholesky_solve_ridge(covey_context *context, const ridge_problem *problem,
                                  double *coefficients, covey_error *error)
{
    solver self = {.problem = problem};
    covey_error cause = {COVEY_FAILED, "the ridge problem could not be set up"};
    if (!problem && error && error->status != COVEY_OK)
        cause = *error;
    covey_status status = lockstep_begin(&self.ranks, context, &cause);
    if (status == COVEY_OK)
        status = lockstep_agree(&self.ranks, problem ? COVEY_OK : cause.status, &cause);
    if (status == COVEY_OK && problem)
        status = solve(&self, context->cores, coefficients, &cause);
    lockstep_end(&self.ranks);
    if (status != COVEY_OK && error)
        *error = cause;
    return status;
}
