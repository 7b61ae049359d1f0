#include "predictor/model/ridge.h"

#include "src/base/cpu.h"
#include "src/base/sizes.h"

#include <lapacke.h>
#include <string.h>

enum { FOLDS = 8, TERM_LIMIT = INPUT_LIMIT + 1 };

static const double PENALTIES[] = {0.5, 2, 8, 32, 128};

/* The constant is all but free. */
static const double CONSTANT_PENALTY = 0.01;

typedef struct {
    double products[TERM_LIMIT][TERM_LIMIT]; /* only [i][j] with j >= i */
    double moments[TERM_LIMIT];
} normal_equations;

static void standardise(const regression_rows *rows, ridge *fitted)
{
    for (size_t i = 0; i < rows->width; i++) {
        double sum = 0, squares = 0, lowest = INFINITY, highest = -INFINITY;
        for (size_t r = 0; r < rows->count; r++) {
            double input = rows->inputs[r * rows->width + i];
            sum += input;
            squares += input * input;
            lowest = fmin(lowest, input);
            highest = fmax(highest, input);
        }
        double mean = sum / (double)rows->count;
        double variance = squares / (double)rows->count - mean * mean;
        fitted->lowest[i] = lowest;
        fitted->highest[i] = highest;
        fitted->means[i] = mean;
        fitted->scales[i] = variance > 1e-8 ? 1 / sqrt(variance) : 0;
    }
}

static void find_terms(const ridge *fitted, const double *inputs, double *terms)
{
    terms[0] = 1;
    for (size_t i = 0; i < fitted->width; i++) {
        double input = fmin(fmax(inputs[i], fitted->lowest[i]), fitted->highest[i]);
        terms[i + 1] = (input - fitted->means[i]) * fitted->scales[i];
    }
}

double ridge_predict(const ridge *fitted, const double *inputs)
{
    double terms[TERM_LIMIT], sum = 0;
    find_terms(fitted, inputs, terms);
    for (size_t i = 0; i <= fitted->width; i++)
        sum += fitted->weights[i] * terms[i];
    return sum;
}

static void add_row(const ridge *fitted, const double *inputs, double target,
                    normal_equations *sums)
{
    double terms[TERM_LIMIT];
    find_terms(fitted, inputs, terms);
    for (size_t i = 0; i <= fitted->width; i++) {
        for (size_t j = i; j <= fitted->width; j++)
            sums->products[i][j] += terms[i] * terms[j];
        sums->moments[i] += terms[i] * target;
    }
}

/* Sets the weights from all folds but `left_out`. The penalty keeps the system definite. */
static void solve(const normal_equations *folds, size_t left_out, double penalty, ridge *fitted)
{
    normal_equations sums = {0};
    size_t terms = fitted->width + 1;
    for (size_t fold = 0; fold < FOLDS; fold++)
        for (size_t i = 0; fold != left_out && i < terms; i++) {
            for (size_t j = i; j < terms; j++)
                sums.products[i][j] += folds[fold].products[i][j];
            sums.moments[i] += folds[fold].moments[i];
        }
    for (size_t i = 0; i < terms; i++)
        sums.products[i][i] += i == 0 ? CONSTANT_PENALTY : penalty;
    blas_enter_serial();
    LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', (int)terms, 1, *sums.products, TERM_LIMIT,
                       sums.moments, TERM_LIMIT);
    blas_leave_serial();
    memcpy(fitted->weights, sums.moments, sizeof fitted->weights);
}

/* Returns the sum of the misses' sizes. */
static double cross_validate(const regression_rows *rows, const normal_equations *folds,
                             double penalty, ridge *fitted, double *misses)
{
    double total = 0;
    for (size_t fold = 0; fold < FOLDS; fold++) {
        solve(folds, fold, penalty, fitted);
        for (size_t r = 0; r < rows->count; r++)
            if (rows->groups[r] % FOLDS == fold) {
                misses[r] =
                    rows->targets[r] - ridge_predict(fitted, rows->inputs + r * rows->width);
                total += fabs(misses[r]);
            }
    }
    return total;
}

covey_status ridge_fit(const regression_rows *rows, ridge *fitted, double *misses,
                       covey_error *error)
{
    arena memory = {0};
    normal_equations *folds = ARENA_ARRAY(&memory, normal_equations, FOLDS);
    if (!folds)
        return NO_MEMORY(error);
    fitted->width = rows->width;
    standardise(rows, fitted);
    for (size_t r = 0; r < rows->count; r++)
        add_row(fitted, rows->inputs + r * rows->width, rows->targets[r],
                &folds[rows->groups[r] % FOLDS]);

    double best = PENALTIES[0], least = INFINITY;
    for (size_t i = 0; i < COUNT_OF(PENALTIES); i++) {
        double total = cross_validate(rows, folds, PENALTIES[i], fitted, misses);
        best = total < least ? PENALTIES[i] : best;
        least = fmin(least, total);
    }
    cross_validate(rows, folds, best, fitted, misses);
    solve(folds, FOLDS, best, fitted);
    arena_release(&memory);
    return COVEY_OK;
}
