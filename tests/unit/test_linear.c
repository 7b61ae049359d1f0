/* The design operator against its matrix, and L-BFGS against the optimum. */
#include "ensembles/dense/linear.h"
#include "src/base/random.h"
#include "tests/support/dense_table.h"

#include <lapacke.h>

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ROWS = 700, COLUMNS = 4 + 1 + 3 + 21 + 1, OUTPUTS = 4 };

static const linear_settings exact = {.penalty = 3, .tolerance = 0, .iterations = 2000};

typedef struct {
    arena memory;
    dense_table table;
    design_layout layout;
    double (*matrix)[COLUMNS];
    design_matrix *design;
} fixture;

static void set_up(fixture *test, size_t class_count, size_t cache_bytes)
{
    *test = (fixture){0};
    test->table = dense_table_create(&test->memory, ROWS, class_count);
    const frame *rows = &test->table.shard.rows;
    test->matrix = arena_alloc(&test->memory, ROWS, sizeof *test->matrix);
    assert_int_equal(
        design_layout_create(&test->table.posed.features, &test->memory, &test->layout, NULL),
        COVEY_OK);
    assert_int_equal(test->layout.column_count, COLUMNS);
    design_write_rows(&test->layout, rows, NULL, ROWS, *test->matrix);
    design_source source =
        linear_source(&test->layout, test->table.posed.goal, &test->table.shard, NULL, ROWS);
    assert_int_equal(design_create(source, cache_bytes, &test->memory, &test->design, NULL),
                     COVEY_OK);
}

static covey_status sum_rows(void *design, const double *coefficients, double *sums,
                             covey_error *error)
{
    (void)error;
    design_sum(design, coefficients, sums);
    return COVEY_OK;
}

static double *solve(fixture *test)
{
    lbfgs_problem posed = {
        test->table.posed.goal, &test->layout, {sum_rows, test->design}, &exact, NULL};
    lbfgs_solution solution;
    assert_int_equal(lbfgs_solve(&posed, &test->memory, &solution, NULL), COVEY_OK);
    assert_true(solution.iterations < exact.iterations);
    return solution.coefficients;
}

static double score_of(const fixture *test, size_t row, const double *coefficients, size_t width)
{
    double score = 0;
    for (size_t c = 0; c < COLUMNS; c++)
        score += test->matrix[row][c] * coefficients[c * width];
    return score;
}

static void check_products(const fixture *test)
{
    double coefficients[COLUMNS], sums[COLUMNS + 1], totals[COLUMNS + 1], scores[ROWS];
    random_stream random = {1};
    for (size_t i = 0; i < COLUMNS; i++)
        coefficients[i] = random_normal(&random);
    design_score(test->design, coefficients, scores);
    design_sum(test->design, coefficients, sums);
    design_sum(test->design, NULL, totals);
    for (size_t r = 0; r < ROWS; r++) {
        assert_true(fabs(scores[r] - score_of(test, r, coefficients, 1)) < 1e-12);
        double weight = test->table.weights[r], residual = scores[r] - test->table.targets[r];
        sums[COLUMNS] -= weight * residual * residual / 2;
        for (size_t c = 0; c < COLUMNS; c++) {
            sums[c] -= test->matrix[r][c] * weight * residual;
            totals[c] -= test->matrix[r][c] * weight;
        }
    }
    for (size_t i = 0; i <= COLUMNS; i++)
        assert_true(fabs(sums[i]) < 1e-9 && fabs(totals[i]) < 1e-9);
}

static void products_match_the_matrix_however_much_is_cached(void **state)
{
    (void)state;
    for (size_t cached_rows = 0; cached_rows < ROWS + 300; cached_rows += 300) {
        fixture test;
        set_up(&test, 0, cached_rows * (5 * sizeof(double) + 2 * sizeof(int32_t)));
        check_products(&test);
        arena_release(&test.memory);
    }
}

static void ridge_matches_its_closed_form(void **state)
{
    (void)state;
    fixture test;
    set_up(&test, 0, DESIGN_CACHE_BYTES);
    double normal[COLUMNS][COLUMNS] = {0}, wanted[COLUMNS] = {0};
    for (size_t i = 0; i < COLUMNS; i++) {
        normal[i][i] = i + 1 < COLUMNS ? exact.penalty : 0;
        for (size_t r = 0; r < ROWS; r++) {
            double weighted = test.table.weights[r] * test.matrix[r][i];
            wanted[i] += weighted * test.table.targets[r];
            for (size_t j = 0; j < COLUMNS; j++)
                normal[i][j] += weighted * test.matrix[r][j];
        }
    }
    assert_int_equal(LAPACKE_dposv(LAPACK_ROW_MAJOR, 'U', COLUMNS, 1, *normal, COLUMNS, wanted, 1),
                     0);
    const double *found = solve(&test);
    for (size_t i = 0; i < COLUMNS; i++)
        assert_true(fabs(found[i] - wanted[i]) < 1e-6);
    arena_release(&test.memory);
}

/* Two classes are a softmax whose first score is zero. */
static double penalised_log_loss(const fixture *test, const double *coefficients)
{
    size_t width = test->table.posed.goal.width, first = width == 1;
    double value = 0;
    for (size_t r = 0; r < ROWS; r++) {
        double scores[OUTPUTS] = {0}, total = 0;
        for (size_t k = 0; k < width; k++)
            scores[first + k] = score_of(test, r, coefficients + k, width);
        for (size_t k = 0; k < first + width; k++)
            total += exp(scores[k]);
        value += test->table.weights[r] * (log(total) - scores[(size_t)test->table.targets[r]]);
    }
    for (size_t i = 0; i < (COLUMNS - 1) * width; i++)
        value += exact.penalty / 2 * coefficients[i] * coefficients[i];
    return value;
}

static void classifiers_end_where_finite_differences_vanish(void **state)
{
    (void)state;
    for (size_t class_count = 2; class_count <= OUTPUTS; class_count += 2) {
        fixture test;
        set_up(&test, class_count, DESIGN_CACHE_BYTES);
        double *found = solve(&test);
        for (size_t i = 0; i < COLUMNS * test.table.posed.goal.width; i++) {
            found[i] += 1e-5;
            double above = penalised_log_loss(&test, found);
            found[i] -= 2e-5;
            assert_true(fabs(above - penalised_log_loss(&test, found)) / 2e-5 < 1e-4);
            found[i] += 1e-5;
        }
        arena_release(&test.memory);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_match_the_matrix_however_much_is_cached),
        cmocka_unit_test(ridge_matches_its_closed_form),
        cmocka_unit_test(classifiers_end_where_finite_differences_vanish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
