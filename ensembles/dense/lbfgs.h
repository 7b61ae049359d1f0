/* Fits a generalised linear model by L-BFGS, with one pass over the rows for each step that it
 * tries. It minimises
 *
 *     sum over rows of weight * loss(row of A * coefficients)  +  penalty / 2 * |coefficients|^2
 *
 * where the loss is the objective's. The last column of A is the intercept's, and its coefficients
 * are not penalised. */
#ifndef COVEY_ENSEMBLES_DENSE_LBFGS_H
#define COVEY_ENSEMBLES_DENSE_LBFGS_H

#include "ensembles/dense/design.h"
#include "ensembles/objectives/objective.h"
#include "src/base/control.h"

enum { LBFGS_HISTORY = 16 };

typedef enum { SOLVER_LBFGS, SOLVER_CHOLESKY } linear_solver;

/* docs/learners.md describes each. */
typedef struct {
    double penalty, tolerance;
    uint32_t iterations;
    uint32_t solver; /* a linear_solver; only a member with span=all has the choice */
} linear_settings;

/* As design_sum(), over all the rows, wherever they are. */
typedef struct {
    covey_status (*sum)(void *context, const double *coefficients, double *sums,
                        covey_error *error);
    void *context;
} row_summer;

typedef struct {
    objective goal;
    const design_layout *layout;
    row_summer rows;
    const linear_settings *settings;
    task_control *control;
} lbfgs_problem;

typedef struct {
    double *coefficients; /* goal.width for each column */
    double *column_means; /* weighted */
    uint32_t iterations;
} lbfgs_solution;

/* A solution as the kind "linear" loads it. */
typedef struct {
    objective goal;
    design_layout layout;
    const double *coefficients;
} linear_model;

/* The solution, and the work space, live in `memory`. */
covey_status lbfgs_solve(const lbfgs_problem *posed, arena *memory, lbfgs_solution *solution,
                         covey_error *error);

#endif
