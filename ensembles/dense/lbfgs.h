/* Fits a generalised linear model by L-BFGS, with one product by A and one by its transpose in each
 * iteration. It minimises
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

typedef struct {
    objective goal;
    linear_operator design;
    const float *targets, *weights; /* one for each row of the operator */
    size_t number_count;            /* leading columns of variance about 1; the rest are 0 or 1 */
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
