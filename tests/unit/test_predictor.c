/* The prepared predictor, beside covey_model_predict(), on the sample models. */
#include "src/base/random.h"
#include "src/base/sizes.h"

#include <covey/predictor.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static size_t allocations;

#ifndef __SANITIZE_ADDRESS__ /* which has its own */
// NOLINTBEGIN(*-reserved-identifier,cert-dcl*,readability-*)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);

COVEY_API void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

COVEY_API void *calloc(size_t count, size_t size)
{
    allocations++;
    return __libc_calloc(count, size);
}

COVEY_API void *realloc(void *block, size_t size)
{
    allocations++;
    return __libc_realloc(block, size);
}
// NOLINTEND(*-reserved-identifier,cert-dcl*,readability-*)
#endif

enum { ROWS = 300, COLUMNS = 6, COLOUR = 2, WIDEST = 4 };

static const char *const names[COLUMNS] = {"noise", "unused", "colour", "day", "b", "a"};
static const char *const colours[] = {"red",   "BLUE", "grün, hell", "gru\u0308n, hell",
                                      "mauve", "",     "NA",         "7"};

static covey_cell cells[ROWS][COLUMNS];

static covey_model *load(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/tests/formats/model-%s.h5", getenv("COVEY_SOURCE"), name);
    covey_model *model;
    assert_int_equal(covey_model_load(path, &model, NULL), COVEY_OK);
    return model;
}

static void predict_as_table(const covey_model *model, double *predictions)
{
    static double numbers[ROWS][COLUMNS];
    static const char *texts[ROWS];
    random_stream random = {1};
    for (size_t r = 0; r < ROWS; r++) {
        for (size_t c = 0; c < COLUMNS; c++) {
            numbers[r][c] = random_below(&random, 9) ? random_normal(&random) : NAN;
            numbers[r][c] = strcmp(names[c], "day") ? numbers[r][c] : 1.72e9 + 1e7 * numbers[r][c];
            cells[r][c] = (covey_cell){.number = numbers[r][c]};
        }
        cells[r][COLOUR].text = texts[r] = colours[random_below(&random, COUNT_OF(colours))];
    }
    covey_table *table;
    assert_int_equal(covey_table_create(ROWS, &table, NULL), COVEY_OK);
    for (size_t c = 0; c < COLUMNS; c++)
        assert_int_equal(
            c == COLOUR ? covey_table_add_strings(table, names[c], texts, NULL)
                        : covey_table_add_numbers(table, names[c], &numbers[0][c], COLUMNS, NULL),
            COVEY_OK);
    assert_int_equal(
        covey_model_predict(model, table, NULL, predictions, (size_t)ROWS * WIDEST, NULL, NULL),
        COVEY_OK);
    covey_table_free(table);
}

static void any_number_of_rows_gets_the_same_numbers_without_allocating(void **state)
{
    (void)state;
    static const char *const samples[] = {"2-tree",   "2-forest",    "2-extra",  "2-gbt",
                                          "2-linear", "2-quantiles", "1-binary", "2-updated",
                                          "2-mlp",    "2-stacked"};
    for (size_t s = 0; s < COUNT_OF(samples); s++) {
        double expected[ROWS * WIDEST], found[ROWS * WIDEST];
        covey_model *model = load(samples[s]);
        covey_predictor *predictor;
        predict_as_table(model, expected);
        assert_int_equal(covey_predictor_create(model, names, COLUMNS, &predictor, NULL), COVEY_OK);
        size_t width = covey_predictor_width(predictor), before = allocations;
        assert_int_equal(covey_predictor_run(predictor, cells[0], ROWS, found, NULL), COVEY_OK);
        assert_memory_equal(found, expected, ROWS * width * sizeof *found);
        for (size_t first = 0, count = 0; first + count <= ROWS;
             first += count, count = (count + 1) % 8) {
            assert_int_equal(covey_predictor_run(predictor, cells[first], count, found, NULL),
                             COVEY_OK);
            bool has_network = s + 3 >= COUNT_OF(samples);
            for (size_t i = 0; i < count * width; i++)
                assert_true(fabs(found[i] - expected[first * width + i]) <= has_network * 1e-5);
        }
        assert_int_equal(allocations, before);
        covey_predictor_free(predictor);
        covey_model_free(model);
    }
}

static void text_is_read_as_in_a_file_and_mistakes_are_named(void **state)
{
    (void)state;
    covey_model *model = load("2-linear");
    covey_predictor *predictor;
    covey_error error;
    assert_int_equal(covey_predictor_create(model, names, COLUMNS - 1, &predictor, &error),
                     COVEY_BAD_INPUT);
    assert_non_null(strstr(error.message, "no column \"a\""));
    assert_int_equal(covey_predictor_create(model, names, COLUMNS, &predictor, NULL), COVEY_OK);
    covey_cell rows[2][COLUMNS] = {
        {{0.5, NULL}, {0, NULL}, {0, "red"}, {1717372800, NULL}, {NAN, NULL}, {-2, NULL}},
        {{0, "5e-1"}, {0, "any"}, {0, " red "}, {0, "2024-06-03"}, {0, "NA"}, {0, "-2 "}}};
    double found[2 * WIDEST];
    size_t width = covey_predictor_width(predictor);
    assert_int_equal(covey_predictor_run(predictor, rows[0], 2, found, NULL), COVEY_OK);
    assert_memory_equal(found, found + width, width * sizeof *found);
    rows[1][4].text = "tall";
    assert_int_equal(covey_predictor_run(predictor, rows[0], 2, found, &error), COVEY_BAD_INPUT);
    assert_non_null(strstr(error.message, "row 2: column \"b\" holds numbers"));
    covey_predictor_free(predictor);
    covey_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_of_rows_gets_the_same_numbers_without_allocating),
        cmocka_unit_test(text_is_read_as_in_a_file_and_mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
