/* Edges, statistics, bins and frames, against their definitions. */
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/table/bin_fit.h"
#include "src/table/binning.h"
#include "src/table/cells.h"
#include "tests/support/frames.h"

#include <float.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROWS = 5003, SHAPES = 9 };

static double draw(random_stream *stream, size_t shape)
{
    const double odd[] = {NAN, INFINITY, -INFINITY, DBL_MAX, -DBL_MAX, DBL_TRUE_MIN, 0, -0.0};
    double z = random_normal(stream);
    const double values[SHAPES] = {z,
                                   exp(8 * z),
                                   1e-8 * z,
                                   1.7e9 + round(100 * z),
                                   fmax(z, 1),
                                   round(z),
                                   5,
                                   odd[random_below(stream, COUNT_OF(odd))],
                                   z > 1 ? NAN : z};
    return values[shape];
}

static frame mixed_frame(arena *memory, schema *features)
{
    random_stream stream = {1};
    double *values = ARENA_ARRAY(memory, double, ROWS *SHAPES);
    for (size_t i = 0; i < (size_t)ROWS * SHAPES; i++)
        values[i] = draw(&stream, i % SHAPES);
    return test_frame(memory, values, ROWS, SHAPES, NULL, features);
}

static void a_bin_is_one_more_than_the_edges_below(void **state)
{
    (void)state;
    arena memory = {0};
    schema features;
    frame rows = mixed_frame(&memory, &features);
    for (size_t i = 0; i < (size_t)ROWS * SHAPES; i++) {
        const column *described = &features.columns[i % SHAPES];
        double value = cell_at(rows.values, rows.type, i);
        size_t expected = !isnan(value);
        for (size_t e = 0; e < described->edge_count; e++)
            expected += described->edges[e] < value;
        assert_int_equal(rows.row_bins[i], expected);
        assert_int_equal(frame_feature_bins(&rows, i % SHAPES)[i / SHAPES], expected);
    }
    arena_release(&memory);
}

/* Halving the values keeps their order, but sends them down the general path. */
static void bytes_are_binned_as_other_numbers_are(void **state)
{
    (void)state;
    enum { WIDTH = 4, CELLS = ROWS * WIDTH };
    const size_t ranges[WIDTH] = {1, 2, 40, 256};
    arena memory = {0};
    random_stream stream = {2};
    double *bytes = ARENA_ARRAY(&memory, double, CELLS);
    double *halves = ARENA_ARRAY(&memory, double, CELLS);
    for (size_t i = 0; i < CELLS; i++) {
        bytes[i] = (double)random_below(&stream, ranges[i % WIDTH]);
        halves[i] = bytes[i] / 2;
    }
    schema of_bytes, of_halves;
    test_frame(&memory, bytes, ROWS, WIDTH, NULL, &of_bytes);
    frame searched = test_frame(&memory, halves, ROWS, WIDTH, NULL, &of_halves), looked_up;
    assert_int_equal(frame_from_values(&of_bytes, bytes, ROWS, WIDTH, &memory, &looked_up, NULL),
                     COVEY_OK);
    for (size_t c = 0; c < WIDTH; c++) {
        assert_memory_equal(frame_feature_bins(&looked_up, c), frame_feature_bins(&searched, c),
                            ROWS);
        assert_true(of_bytes.columns[c].mean == 2 * of_halves.columns[c].mean);
    }
    arena_release(&memory);
}

static void bins_are_even_and_frequent_values_waste_none(void **state)
{
    (void)state;
    arena memory = {0};
    schema features;
    frame rows = mixed_frame(&memory, &features);
    size_t sizes[BIN_LIMIT] = {0};
    for (size_t r = 0; r < ROWS; r++)
        sizes[frame_feature_bins(&rows, 1)[r]]++;
    for (size_t bin = 1; bin < BIN_LIMIT; bin++)
        assert_in_range(sizes[bin], ROWS / 255, ROWS / 255 + 1);
    assert_int_equal(column_bin_count(&features.columns[4]), BIN_LIMIT);
    assert_true(features.columns[4].edges[0] == 1);
    assert_string_equal(column_uselessness(&features.columns[6], ROWS), "is constant");
    arena_release(&memory);
}

static void statistics_match_their_closed_forms(void **state)
{
    (void)state;
    const double units[] = {1, 1e-300, 1e307};
    arena memory = {0};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double u = units[i], values[] = {4 * u, NAN, u, 10 * u, INFINITY, 3 * u, 2 * u};
        column fitted = {0};
        column_sample sample = {values, COUNT_OF(values), 1, NAN, NAN};
        assert_int_equal(column_fit_bins(&fitted, &sample, &memory, NULL), COVEY_OK);
        assert_true(fabs(fitted.median / u - 3) + fabs(fitted.spread / u - 2) < 1e-12);
        assert_true(fabs(fitted.mean / u - 4) + fabs(fitted.deviation / u - sqrt(10)) < 1e-12);
    }
    arena_release(&memory);
}

static void extremes_outside_the_sample_get_their_own_bins(void **state)
{
    (void)state;
    arena memory = {0};
    column fitted = {0};
    uint8_t bins[3];
    assert_int_equal(
        column_fit_bins(&fitted, &(column_sample){(double[]){0, 0}, 2, 1, -1, 1}, &memory, NULL),
        COVEY_OK);
    column_bin_stored(&fitted, (double[]){-1, 0, 1}, CELL_F64, 1, 3, bins);
    assert_memory_equal(bins, "\1\2\3", 3);
    arena_release(&memory);
}

static void a_fraction_has_one_bin_in_either_precision(void **state)
{
    (void)state;
    enum { COUNT = 200 };
    arena memory = {0};
    double values[2][COUNT];
    for (int i = 0; i < COUNT; i++) {
        values[0][i] = (i - 100) / 10.0;
        values[1][i] = (float)values[0][i];
    }
    for (size_t trained = 0; trained < 2; trained++) {
        column fitted = {0};
        column_sample sample = {values[trained], COUNT, 1, NAN, NAN};
        assert_int_equal(column_fit_bins(&fitted, &sample, &memory, NULL), COVEY_OK);
        uint8_t bins[COUNT];
        column_bin_stored(&fitted, values[1 - trained], CELL_F64, 1, COUNT, bins);
        for (int i = 0; i < COUNT; i++)
            assert_int_equal(bins[i], i + 1);
    }
    arena_release(&memory);
}

static void stand_ins_for_infinity_leave_the_statistics_alone(void **state)
{
    (void)state;
    arena memory = {0};
    column fitted = {0};
    column_sample marked = {(double[]){1, 3e38, 3, -1e30}, 4, 1, -1e30, 3e38};
    assert_int_equal(column_fit_bins(&fitted, &marked, &memory, NULL), COVEY_OK);
    assert_true(fitted.mean == 2 && fitted.deviation == 1 && fitted.edge_count == 3);
    assert_true(fitted.has_infinities && fitted.least == 1 && fitted.most == 3);
    column_sample masses = {(double[]){6e24, 2e30}, 2, 1, 6e24, 2e30};
    assert_int_equal(column_fit_bins(&fitted, &masses, &memory, NULL), COVEY_OK);
    assert_true(!fitted.has_infinities && fitted.mean > 1e30);
    arena_release(&memory);
}

static void rare_levels_share_the_last_bin(void **state)
{
    (void)state;
    uint8_t bins[6];
    column many = {.kind = COLUMN_CATEGORY, .level_count = 1000};
    column_bin_stored(&many, (double[]){NAN, UNSEEN_LEVEL, 0, 253, 254, 999}, CELL_F64, 1, 6, bins);
    assert_memory_equal(bins, ((uint8_t[]){0, 255, 1, 254, 255, 255}), 6);
    column few = {.kind = COLUMN_CATEGORY, .level_count = 2};
    column_bin_stored(&few, (double[]){NAN, UNSEEN_LEVEL, 1}, CELL_F64, 1, 3, bins);
    assert_memory_equal(bins, ((uint8_t[]){0, 3, 2}), 3);
}

static void cells_take_the_narrowest_exact_type(void **state)
{
    (void)state;
    const double floats[] = {256, -1, 0.5, NAN, INFINITY, 0x1p52},
                 doubles[] = {0.1, 1700000001, 1e39, 1e-50};
    assert_int_equal(cells_narrowest((double[]){0, 255}, 2), CELL_U8);
    for (size_t i = 0; i < COUNT_OF(floats); i++)
        assert_int_equal(cells_narrowest((double[]){1, floats[i]}, 2), CELL_F32);
    for (size_t i = 0; i < COUNT_OF(doubles); i++)
        assert_int_equal(cells_narrowest((double[]){1, doubles[i]}, 2), CELL_F64);
}

static void gathering_from_a_slice_keeps_values_and_bins(void **state)
{
    (void)state;
    arena memory = {0};
    schema features;
    frame rows = mixed_frame(&memory, &features), gathered;
    rows.position = (const uint32_t[]){0, 3};
    rows.feature_count = 2;
    frame slice = frame_slice(&rows, 100, 50);
    assert_int_equal(frame_gather(&slice, (uint32_t[]){7, 2}, 2, &memory, &gathered, NULL),
                     COVEY_OK);
    double values[2];
    frame_row_values(&gathered, 1, values);
    assert_true(values[1] == cell_at(rows.values, rows.type, 102 * SHAPES + 3));
    assert_int_equal(frame_feature_bins(&gathered, 1)[0], rows.row_bins[107 * SHAPES + 3]);
    arena_release(&memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bin_is_one_more_than_the_edges_below),
        cmocka_unit_test(bytes_are_binned_as_other_numbers_are),
        cmocka_unit_test(bins_are_even_and_frequent_values_waste_none),
        cmocka_unit_test(statistics_match_their_closed_forms),
        cmocka_unit_test(extremes_outside_the_sample_get_their_own_bins),
        cmocka_unit_test(a_fraction_has_one_bin_in_either_precision),
        cmocka_unit_test(stand_ins_for_infinity_leave_the_statistics_alone),
        cmocka_unit_test(rare_levels_share_the_last_bin),
        cmocka_unit_test(cells_take_the_narrowest_exact_type),
        cmocka_unit_test(gathering_from_a_slice_keeps_values_and_bins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
