/* Copied rows are held out together, and rows that are alike by nature are not. */
#include "ensembles/folds.h"
#include "src/base/random.h"
#include "tests/support/designs.h"

#include <stdio.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROWS = 3000 };

/* The features of a row follow from its pattern alone, and are dependent if `span` is large. */
typedef struct {
    size_t (*pattern_of)(size_t row);
    size_t span;   /* different values of a feature */
    bool is_noisy; /* otherwise the target follows from the pattern too */
    bool are_copies;
} table_law;

static size_t joined_thrice(size_t row)
{
    return row % (ROWS / 3);
}

static size_t each_thirty_times(size_t row)
{
    return row / 30;
}

static size_t oversampled(size_t row)
{
    return row % 2 ? row : row % 40;
}

static size_t mostly_zero_or_doubled(size_t row)
{
    return row % 3 == 0 ? 0 : row % (ROWS / 2);
}

static size_t drawn_from_twenty(size_t row)
{
    return random_derive(1, row) % 20;
}

static size_t drawn_from_hundreds(size_t row)
{
    return random_derive(1, row) % 400;
}

static size_t all_different(size_t row)
{
    return row;
}

static void make_design(design_fixture *fixture, const table_law *law, size_t shard_rows)
{
    static char csv[ROWS * 64];
    char *end = stpcpy(csv, "a,b,y\n");
    for (size_t row = 0; row < ROWS; row++) {
        random_stream stream = {random_derive(2, law->pattern_of(row))};
        size_t a = random_below(&stream, law->span), b = random_below(&stream, law->span);
        bool flips = law->is_noisy && random_derive(3, row) % 4 == 0;
        end += sprintf(end, "%zu,%zu,%s\n", a, b, (a + b + flips) % 2 ? "yes" : "no");
    }
    assert_int_equal(fixture_design(fixture, csv, shard_rows, (design_request){0}), COVEY_OK);
}

static void check_units(design_fixture *fixture, const table_law *law)
{
    uint64_t units[ROWS] = {0};
    for (size_t shard = 0; shard < fixture->table.shard_count; shard++) {
        shard_labels labels;
        assert_int_equal(labels_read(&fixture->design, &fixture->table, shard, "",
                                     &fixture->design.memory, &labels, NULL),
                         COVEY_OK);
        for (size_t row = 0; row < labels.rows; row++)
            units[prepared_input_row(&fixture->table, shard, row)] = labels.units[row];
    }
    for (size_t row = 0; row < ROWS; row += 7) {
        size_t pattern = law->pattern_of(row);
        bool stays_together =
            law->are_copies && !(law->pattern_of == mostly_zero_or_doubled && pattern == 0);
        for (size_t other = 0; other < row; other++)
            assert_int_equal(units[row] == units[other],
                             stays_together && law->pattern_of(other) == pattern);
    }
}

static void only_copies_share_a_unit(void **state)
{
    (void)state;
    const table_law laws[] = {
        {joined_thrice, 1000000, false, true},      {each_thirty_times, 1000000, false, true},
        {oversampled, 1000000, false, true},        {mostly_zero_or_doubled, 1000000, false, true},
        {drawn_from_twenty, 1000000, false, false}, {drawn_from_hundreds, 1000000, true, false},
        {all_different, 2, false, false},           {all_different, 30, false, false},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(laws); i++) {
        design_fixture fixture = {0};
        make_design(&fixture, &laws[i / 2], i % 2 ? ROWS : ROWS / 3);
        if (fixture.design.has_copies != laws[i / 2].are_copies)
            fail_msg("table %zu is misjudged", i);
        check_units(&fixture, &laws[i / 2]);
        fixture_release(&fixture);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_copies_share_a_unit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
