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

    /* Scores are linear in the coefficients, so a line search needs no product with A. */
    double *scores, *score_direction, *residuals;

    past_step history[LBFGS_HISTORY];
    size_t remembered; /* steps so far; the history holds the latest */
} search;

static double dot(int size, const double *left, const double *right)
{
    return cblas_ddot(size, left, 1, right, 1);
}

/* The value at `step` along the direction. Leaves the weighted residuals there. */
static double value_along(search *state, double step)
{
    const lbfgs_problem *posed = state->posed;
    size_t rows = posed->design.rows, width = posed->goal.width;
    for (size_t i = 0; i < rows * width; i++)
        state->residuals[i] = state->scores[i] + step * state->score_direction[i];
    double loss = posed->goal.kind->differentiate_precisely(posed->goal, posed->targets,
                                                            posed->weights, rows, state->residuals);
    for (size_t row = 0; row < rows; row++)
        for (size_t k = 0; k < width; k++)
            state->residuals[row * width + k] *= posed->weights[row];
    double squares = 0;
    for (int i = 0; i < state->penalised; i++) {
        double moved = state->coefficients[i] + step * state->direction[i];
        squares += moved * moved;
    }
    return loss + posed->settings->penalty * squares / 2;
}

static covey_status find_gradient(search *state, covey_error *error)
{
    const linear_operator *design = &state->posed->design;
    TRY(design->apply_transposed(design->context, state->residuals, state->posed->goal.width,
                                 state->gradient, error));
    cblas_daxpy(state->penalised, state->posed->settings->penalty, state->coefficients, 1,
                state->gradient, 1);
    return COVEY_OK;
}

/* A column of zeros and ones has its mean as its mean square, so one product gives the diagonal. */
static covey_status find_diagonal(search *state, double *column_means, covey_error *error)
{
    const lbfgs_problem *posed = state->posed;
    for (size_t row = 0; row < posed->design.rows; row++)
        state->total_weight += state->residuals[row] = posed->weights[row];
    TRY(posed->design.apply_transposed(posed->design.context, state->residuals, 1, column_means,
                                       error));
    for (size_t c = 0; c < posed->design.columns; c++) {
        column_means[c] /= state->total_weight;
        double squares = state->total_weight * (c < posed->number_count ? 1 : column_means[c]);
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

/* Backtracks until the value falls enough. Gives 0 when rounding hides any further gain. */
static double search_line(search *state)
{
    double slope = dot(state->size, state->gradient, state->direction), step = 1;
    while (-slope * step > 1e-15 * state->value) {
        double value = value_along(state, step);
        if (value <= state->value + 1e-4 * step * slope) {
            state->value = value;
            return step;
        }
        double parabola_minimum =
            -slope * step * step / (2 * (value - state->value - slope * step));
        step = fmax(parabola_minimum, step / 10);
    }
    return 0;
}

static covey_status take_step(search *state, double step, covey_error *error)
{
    past_step *past = &state->history[state->remembered++ % LBFGS_HISTORY];
    for (int i = 0; i < state->size; i++) {
        past->move[i] = step * state->direction[i];
        past->gradient_change[i] = -state->gradient[i];
        state->coefficients[i] += past->move[i];
    }
    for (size_t i = 0; i < state->posed->design.rows * state->posed->goal.width; i++)
        state->scores[i] += step * state->score_direction[i];
    TRY(find_gradient(state, error));
    cblas_daxpy(state->size, 1, state->gradient, 1, past->gradient_change, 1);
    past->curvature = dot(state->size, past->move, past->gradient_change);
    if (!(past->curvature > 0)) /* only by rounding, as the value is convex: start afresh */
        state->remembered = 0;
    return COVEY_OK;
}

static covey_status start_search(const lbfgs_problem *posed, arena *memory, search *state,
                                 covey_error *error)
{
    size_t size = posed->design.columns * posed->goal.width;
    size_t score_count = posed->design.rows * posed->goal.width;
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
        .scores = ARENA_ARRAY(memory, double, score_count),
        .score_direction = ARENA_ARRAY(memory, double, score_count),
        .residuals = ARENA_ARRAY(memory, double, score_count),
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
        (lbfgs_solution){.column_means = ARENA_ARRAY(memory, double, posed->design.columns)};
    TRY(start_search(posed, memory, &state, error));
    solution->coefficients = state.coefficients;
    TRY(find_diagonal(&state, solution->column_means, error));
    state.value = value_along(&state, 0);
    TRY(find_gradient(&state, error));

    while (solution->iterations < posed->settings->iterations && !has_converged(&state)) {
        TRY(control_check(posed->control, error));
        find_direction(&state);
        TRY(posed->design.apply(posed->design.context, state.direction, posed->goal.width,
                                state.score_direction, error));
        double step = search_line(&state);
        if (step == 0)
            break;
        TRY(take_step(&state, step, error));
        solution->iterations++;
        TRY(control_step(posed->control, error));
        if (control_cuts_short(posed->control))
            break;
    }
    control_set_aside(posed->control);
    return COVEY_OK;
}
