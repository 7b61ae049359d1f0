#include "ensembles/dense/lbfgs.h"

#include "src/base/sizes.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

typedef struct {
    double *move, *gradient_change;
    double curvature; /* their dot product */
} past_step;

typedef struct {
    const lbfgs_problem *posed;
    int size, penalised; /* counts of coefficients */
    double total_weight;

    double value;
    double *coefficients, *gradient, *direction;
    double *inverse_diagonal; /* of the Hessian, roughly: rare levels need far longer steps */

    double *tried, *tried_gradient; /* the latest point of the line search */

    past_step history[LBFGS_HISTORY];
    size_t remembered; /* steps so far; the history holds the latest */
} search;

static double dot(int size, const double *left, const double *right)
{
    return cblas_ddot(size, left, 1, right, 1);
}

static covey_status try_step(search *state, double step, double *value, covey_error *error)
{
    const lbfgs_problem *posed = state->posed;
    double penalty = posed->settings->penalty;
    for (int i = 0; i < state->size; i++)
        state->tried[i] = state->coefficients[i] + step * state->direction[i];
    TRY(posed->rows.sum(posed->rows.context, state->tried, state->tried_gradient, error));
    *value = state->tried_gradient[state->size] +
             penalty * dot(state->penalised, state->tried, state->tried) / 2;
    cblas_daxpy(state->penalised, penalty, state->tried, 1, state->tried_gradient, 1);
    return COVEY_OK;
}

/* Numbers have a variance of about 1, and a column of zeros and ones has its mean as its mean
 * square. So one pass gives the diagonal. */
static covey_status find_diagonal(search *state, double *column_means, covey_error *error)
{
    const lbfgs_problem *posed = state->posed;
    const design_layout *layout = posed->layout;
    double *sums = state->tried_gradient;
    TRY(posed->rows.sum(posed->rows.context, NULL, sums, error));
    state->total_weight = sums[layout->column_count - 1];
    for (size_t c = 0; c < layout->column_count; c++) {
        column_means[c] = sums[c] / state->total_weight;
        double squares = c < layout->encoder.number_count ? state->total_weight : sums[c];
        for (size_t k = 0; k < posed->goal.width; k++)
            state->inverse_diagonal[c * posed->goal.width + k] =
                1 / (posed->goal.kind->usual_hessian * squares + posed->settings->penalty);
    }
    return COVEY_OK;
}

static double scaled_square(const search *state, const double *vector)
{
    double sum = 0;
    for (int i = 0; i < state->size; i++)
        sum += vector[i] * vector[i] * state->inverse_diagonal[i];
    return sum;
}

static bool has_converged(const search *state)
{
    return sqrt(scaled_square(state, state->gradient) / state->total_weight) <=
           state->posed->settings->tolerance;
}

static const past_step *steps_ago(const search *state, size_t age)
{
    return &state->history[(state->remembered - 1 - age) % LBFGS_HISTORY];
}

/* Nocedal's two loops. */
static void find_direction(search *state)
{
    size_t known = size_min(state->remembered, LBFGS_HISTORY);
    double shares[LBFGS_HISTORY], *direction = state->direction;
    for (int i = 0; i < state->size; i++)
        direction[i] = -state->gradient[i];
    for (size_t age = 0; age < known; age++) {
        const past_step *past = steps_ago(state, age);
        shares[age] = dot(state->size, past->move, direction) / past->curvature;
        cblas_daxpy(state->size, -shares[age], past->gradient_change, 1, direction, 1);
    }
    double scale = known == 0 ? 1
                              : steps_ago(state, 0)->curvature /
                                    scaled_square(state, steps_ago(state, 0)->gradient_change);
    for (int i = 0; i < state->size; i++)
        direction[i] *= scale * state->inverse_diagonal[i];
    for (size_t age = known; age-- > 0;) {
        const past_step *past = steps_ago(state, age);
        double back = dot(state->size, past->gradient_change, direction) / past->curvature;
        cblas_daxpy(state->size, shares[age] - back, past->move, 1, direction, 1);
    }
}

/* Backtracks until the value falls enough. Finds nothing when rounding hides any further gain. */
static covey_status search_line(search *state, bool *found, covey_error *error)
{
    double slope = dot(state->size, state->gradient, state->direction), step = 1, value;
    for (*found = false; !*found && -slope * step > 1e-15 * state->value;) {
        TRY(try_step(state, step, &value, error));
        *found = value <= state->value + 1e-4 * step * slope;
        double parabola_minimum =
            -slope * step * step / (2 * (value - state->value - slope * step));
        step = fmax(parabola_minimum, step / 10);
        if (*found)
            state->value = value;
    }
    return COVEY_OK;
}

static void take_step(search *state)
{
    past_step *past = &state->history[state->remembered++ % LBFGS_HISTORY];
    for (int i = 0; i < state->size; i++) {
        past->move[i] = state->tried[i] - state->coefficients[i];
        past->gradient_change[i] = state->tried_gradient[i] - state->gradient[i];
        state->coefficients[i] = state->tried[i];
        state->gradient[i] = state->tried_gradient[i];
    }
    past->curvature = dot(state->size, past->move, past->gradient_change);
    if (!(past->curvature > 0)) /* only by rounding, as the value is convex: start afresh */
        state->remembered = 0;
}

static covey_status start_search(const lbfgs_problem *posed, arena *memory, search *state,
                                 covey_error *error)
{
    size_t size = posed->layout->column_count * posed->goal.width;
    if (size > INT32_MAX)
        return BAD_INPUT(
            error, "a linear model of %zu coefficients is too large. Ignore some columns.", size);
    *state = (search){
        .posed = posed,
        .size = (int)size,
        .penalised = (int)(size - posed->goal.width),
        .coefficients = ARENA_ARRAY(memory, double, size),
        .gradient = ARENA_ARRAY(memory, double, size),
        .direction = ARENA_ARRAY(memory, double, size),
        .inverse_diagonal = ARENA_ARRAY(memory, double, size),
        .tried = ARENA_ARRAY(memory, double, size),
        .tried_gradient = ARENA_ARRAY(memory, double, design_sum_count(posed->layout, posed->goal)),
    };
    for (size_t i = 0; i < LBFGS_HISTORY; i++) {
        state->history[i].move = ARENA_ARRAY(memory, double, size);
        state->history[i].gradient_change = ARENA_ARRAY(memory, double, size);
    }
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

covey_status lbfgs_solve(const lbfgs_problem *posed, arena *memory, lbfgs_solution *solution,
                         covey_error *error)
{
    search state;
    *solution =
        (lbfgs_solution){.column_means = ARENA_ARRAY(memory, double, posed->layout->column_count)};
    TRY(start_search(posed, memory, &state, error));
    solution->coefficients = state.coefficients;
    TRY(find_diagonal(&state, solution->column_means, error));
    TRY(try_step(&state, 0, &state.value, error));
    cblas_dcopy(state.size, state.tried_gradient, 1, state.gradient, 1);

    while (solution->iterations < posed->settings->iterations && !has_converged(&state)) {
        TRY(control_check(posed->control, error));
        find_direction(&state);
        bool found;
        TRY(search_line(&state, &found, error));
        if (!found)
            break;
        take_step(&state);
        solution->iterations++;
        TRY(control_step(posed->control, error));
        if (control_cuts_short(posed->control))
            break;
    }
    control_set_aside(posed->control);
    return COVEY_OK;
}
