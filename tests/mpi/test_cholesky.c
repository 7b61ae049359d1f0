#include "coding/scalapack/cholesky.h"
#include "src/base/arena.h"
#include "src/base/random.h"
#include "tests/support/ranks.h"

#include <lapacke.h>

#include <string.h>

typedef enum { SOUND, LAST_RANK_FAILS, EMPTY_COLUMN, NOT_A_NUMBER } flaw;

typedef struct {
    size_t rows, columns, targets;
    flaw defect;
    size_t first_row; /* of this rank */
    bool is_last_rank;
} trial;

/* Column j of X, or past those column j - columns of Y. */
static double entry(const trial *test, size_t row, size_t column)
{
    if (test->defect == EMPTY_COLUMN && column == 2)
        return 0;
    if (test->defect == NOT_A_NUMBER && row == 3 && column == test->columns)
        return NAN;
    return random_fraction(random_derive(row, column)) - 0.5;
}

static covey_status supply(void *user, size_t first, size_t count, double *design, double *targets,
                           covey_error *error)
{
    const trial *test = user;
    if (test->defect == LAST_RANK_FAILS && test->is_last_rank)
        return FAIL(error, COVEY_FAILED, "the disk is gone");
    for (size_t i = 0; i < count; i++) {
        size_t row = test->first_row + first + i;
        for (size_t j = 0; j < test->columns; j++)
            design[i * test->columns + j] += entry(test, row, j);
        for (size_t j = 0; j < test->targets; j++)
            targets[i * test->targets + j] += entry(test, row, test->columns + j);
    }
    return COVEY_OK;
}

/* By QR, with the penalties as further rows: no normal equations are formed. */
static void compare_with_least_squares(trial test, const double *penalties, const double *found,
                                       arena *memory)
{
    size_t n = test.columns, rows = test.rows + n;
    double *x = ARENA_ARRAY(memory, double, rows *n);
    double *y = ARENA_ARRAY(memory, double, rows *test.targets);
    CHECK(!memory->failed && supply(&test, 0, test.rows, x, y, NULL) == COVEY_OK);
    for (size_t j = 0; j < n; j++)
        x[(test.rows + j) * n + j] = sqrt(penalties[j]);
    CHECK(LAPACKE_dgels(LAPACK_ROW_MAJOR, 'N', (int)rows, (int)n, (int)test.targets, x, (int)n, y,
                        (int)test.targets) == 0);
    for (size_t i = 0; i < n * test.targets; i++)
        CHECK(fabs(found[i] - y[i]) < 1e-11);
}

/* Shares grow with the rank, and among several ranks the root has no rows. */
static size_t rows_before(const covey_context *context, int rank, size_t rows)
{
    size_t r = (size_t)rank, size = (size_t)context->size;
    return size == 1 ? r * rows : rows * (r * r - r) / (size * size - size);
}

static covey_status solve(covey_context *context, trial test, covey_error *error)
{
    arena memory = {0};
    double *penalties = ARENA_ARRAY(&memory, double, test.columns);
    double *found = ARENA_ARRAY(&memory, double, test.columns *test.targets);
    CHECK(!memory.failed);
    for (size_t j = 1; j < test.columns && test.defect == SOUND; j++)
        penalties[j] = 0.1 * (double)(1 + j % 7);
    test.first_row = rows_before(context, context->rank, test.rows);
    test.is_last_rank = context->rank == context->size - 1;
    ridge_problem problem = {.columns = test.columns,
                             .targets = test.targets,
                             .penalties = penalties,
                             .rows = rows_before(context, context->rank + 1, test.rows) -
                                     test.first_row,
                             .threads = 1,
                             .supply = supply,
                             .user = &test};
    bool is_root = context->rank == ROOT;
    covey_status status = cholesky_solve_ridge(context, &problem, is_root ? found : NULL, error);
    if (status == COVEY_OK && is_root)
        compare_with_least_squares(test, penalties, found, &memory);
    arena_release(&memory);
    return status;
}

static void expect_failure(covey_context *context, flaw defect, covey_status status,
                           const char *text)
{
    covey_error error;
    trial test = {.rows = 40, .columns = 6, .targets = 1, .defect = defect};
    CHECK(solve(context, test, &error) == status && strstr(error.message, text));
}

int main(void)
{
    covey_context *context = ranks_begin();
    CHECK(solve(context, (trial){.rows = 5, .columns = 1, .targets = 1}, NULL) == COVEY_OK);
    CHECK(solve(context, (trial){.rows = 1300, .columns = 9, .targets = 2}, NULL) == COVEY_OK);
    CHECK(solve(context, (trial){.rows = 90, .columns = 290, .targets = 3}, NULL) == COVEY_OK);
    expect_failure(context, LAST_RANK_FAILS, COVEY_FAILED, "the disk is gone");
    expect_failure(context, EMPTY_COLUMN, COVEY_BAD_INPUT, "column 3 of its design");
    expect_failure(context, NOT_A_NUMBER, COVEY_BAD_INPUT, "NaN");

    covey_error error = {COVEY_NO_MEMORY, "no room for the encoder"};
    covey_status status =
        context->rank == context->size - 1
            ? cholesky_solve_ridge(context, NULL, NULL, &error)
            : solve(context, (trial){.rows = 9, .columns = 2, .targets = 1}, &error);
    CHECK(status == COVEY_NO_MEMORY && strstr(error.message, "no room for the encoder"));
    return ranks_end(context);
}
