/* Products in every layout against sums in double, at sizes on both sides of each block's edge. */
#include "ensembles/dense/product.h"
#include "src/base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { GAP = 3, TRIALS = 48 };

static const float UNTOUCHED = 12345;

/* The gaps between lines hold NaN, and the last line ends the allocation, so stray reads show. */
static product_operand draw_operand(random_stream *random, size_t rows, size_t columns,
                                    bool transposed, float **owned)
{
    size_t lines = transposed ? columns : rows, length = transposed ? rows : columns;
    size_t stride = length + GAP, count = lines * stride - GAP;
    float *cells = *owned = malloc(count * sizeof *cells);
    assert_non_null(cells);
    for (size_t i = 0; i < count; i++)
        cells[i] = i % stride < length ? (float)(2 * random_uniform(random) - 1) : NAN;
    return (product_operand){cells, stride, transposed};
}

static double cell(product_operand matrix, size_t row, size_t column)
{
    return matrix
        .cells[matrix.transposed ? column * matrix.stride + row : row * matrix.stride + column];
}

static void check_result(const matrix_product *product, const float *result, size_t stride)
{
    for (size_t r = 0; r < product->rows; r++) {
        for (size_t c = 0; c < stride; c++) {
            double wanted = c < product->columns ? 0 : UNTOUCHED;
            for (size_t k = 0; c < product->columns && k < product->depth; k++)
                wanted += cell(product->left, r, k) * cell(product->right, k, c);
            if (!(fabs(result[r * stride + c] - wanted) < 1e-4))
                fail_msg("%zu by %zu by %zu: cell %zu, %zu is %g, not %g", product->rows,
                         product->depth, product->columns, r, c, result[r * stride + c], wanted);
        }
    }
}

static void check_product(random_stream *random, size_t rows, size_t columns, size_t depth,
                          size_t layout)
{
    float *left, *right;
    matrix_product product = {.rows = rows, .columns = columns, .depth = depth};
    product.left = draw_operand(random, rows, depth, layout & 1, &left);
    product.right = draw_operand(random, depth, columns, layout & 2, &right);
    size_t stride = columns + GAP;
    float *result = malloc(rows * stride * sizeof *result);
    assert_non_null(result);
    for (size_t i = 0; i < rows * stride; i++)
        result[i] = i % stride < columns ? NAN : UNTOUCHED;
    product_compute(&product, result, stride);
    check_result(&product, result, stride);
    free(left);
    free(right);
    free(result);
}

static void every_layout_and_size_gives_the_product(void **state)
{
    (void)state;
    static const size_t columns[] = {1, 16, 17, 40, 64, 65, 113, 144},
                        depths[] = {1, 16, 31, 128, 129, 300};
    random_stream random = {1};
    for (size_t trial = 0; trial < TRIALS; trial++)
        for (size_t layout = 0; layout < 4; layout++)
            check_product(&random, 60 + random_next(&random) % 30, columns[trial % 8],
                          depths[trial / 8], layout);
}

static void an_empty_sum_is_zero(void **state)
{
    (void)state;
    const float unread[1] = {NAN};
    float result[20 * 20];
    for (size_t i = 0; i < 400; i++)
        result[i] = NAN;
    matrix_product product = {20, 20, 0, {unread, 20, true}, {unread, 20, false}};
    product_compute(&product, result, 20);
    check_result(&product, result, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_and_size_gives_the_product),
        cmocka_unit_test(an_empty_sum_is_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
