/* Views of matrices, their products and their scaling, in each precision and orientation. */
#include "tests/support/code_trial.h"

#include <float.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static covey_precision precision_of(unsigned bit)
{
    return bit ? COVEY_FLOAT32 : COVEY_FLOAT64;
}

static void copies_convert_transpose_and_pad(void **state)
{
    (void)state;
    arena memory = {0};
    random_stream stream = {1};
    for (unsigned form = 0; form < 32; form++) {
        size_t rows = form & 16 ? 3 : 6, columns = form & 16 ? 290 : 310;
        matrix source = matrix_random(&memory, 4, 300, precision_of(form & 1), form & 2, &stream);
        matrix target =
            matrix_random(&memory, rows, columns, precision_of(form & 4), form & 8, &stream);
        matrix_copy(target, source);
        for (size_t r = 0; r < rows; r++)
            for (size_t c = 0; c < columns; c++) {
                double expected = r < 4 && c < 300 ? matrix_entry(source, r, c) : 0;
                assert_true(matrix_entry(target, r, c) == (form & 4 ? (float)expected : expected));
            }
    }
    arena_release(&memory);
}

static void products_take_ragged_operands(void **state)
{
    (void)state;
    arena memory = {0};
    random_stream stream = {2};
    for (unsigned form = 0; form < 32; form++) {
        covey_precision type = precision_of(form & 1);
        size_t inner = form & 16 ? 0 : 5;
        matrix a = matrix_random(&memory, 3, inner, type, form & 2, &stream);
        matrix b = matrix_random(&memory, 6, 4, type, form & 4, &stream);
        matrix c = matrix_random(&memory, 4, 4, type, form & 8, &stream);
        matrix_multiply(c, a, b, false);
        matrix_multiply(c, a, b, true);
        for (size_t r = 0; r < 4; r++)
            for (size_t j = 0; j < 4; j++) {
                double expected = 0;
                for (size_t k = 0; r < 3 && k < inner; k++)
                    expected += 2 * matrix_entry(a, r, k) * matrix_entry(b, k, j);
                assert_true(fabs(matrix_entry(c, r, j) - expected) < 1e-5);
            }
    }
    arena_release(&memory);
}

static void the_survey_names_and_places_what_is_not_finite(void **state)
{
    (void)state;
    arena memory = {0};
    random_stream stream = {3};
    const double values[] = {NAN, INFINITY, -INFINITY};
    const char *names[] = {"NaN", "infinity", "-infinity"};
    for (unsigned form = 0; form < 12; form++) {
        nonfinite_entry found;
        double row_peaks[5] = {0}, column_peaks[600] = {0};
        matrix block = matrix_random(&memory, 5, 600, precision_of(form & 1), form & 2, &stream);
        matrix_set_entry(block, 3, 517, -64);
        assert_true(scale_survey(block, row_peaks, column_peaks, &found));
        assert_true(row_peaks[3] == 64 && column_peaks[517] == 64 && row_peaks[2] < 64);
        matrix_set_entry(block, 3, 517, values[form / 4]);
        assert_false(scale_survey(block, NULL, NULL, &found));
        assert_int_equal(found.row, 3);
        assert_int_equal(found.column, 517);
        assert_string_equal(found.name, names[form / 4]);
    }
    arena_release(&memory);
}

static void scaling_is_exact_to_the_ends_of_the_range(void **state)
{
    (void)state;
    double values[] = {DBL_MAX, -DBL_MIN, DBL_TRUE_MIN, 0, 3}, scaled[5], peaks[5] = {0};
    scale_exponent exponents[5];
    nonfinite_entry found;
    matrix column = matrix_packed(scaled, 5, 1, COVEY_FLOAT64);
    matrix_copy(column, matrix_packed(values, 5, 1, COVEY_FLOAT64));
    assert_true(scale_survey(column, peaks, NULL, &found));
    scale_exponents(peaks, 5, exponents);
    scale_down(column, exponents, NULL);
    for (size_t r = 0; r < 5; r++)
        assert_true(values[r] == 0 || (fabs(scaled[r]) >= 0.5 && fabs(scaled[r]) < 1));
    scaled[3] = -1e-17; /* what decoding leaves in a row of zeros */
    scale_up(column, exponents, NULL);
    assert_memory_equal(scaled, values, sizeof values);

    scaled[0] = 4;
    scale_up(matrix_part(column, 0, 0, 1, 1), (scale_exponent[]){1024}, (scale_exponent[]){-1025});
    assert_true(scaled[0] == 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_convert_transpose_and_pad),
        cmocka_unit_test(products_take_ragged_operands),
        cmocka_unit_test(the_survey_names_and_places_what_is_not_finite),
        cmocka_unit_test(scaling_is_exact_to_the_ends_of_the_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
