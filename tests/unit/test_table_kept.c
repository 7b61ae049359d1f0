/* The text of kept columns, from each kind of source, and reading standard input. */
#include "src/base/hdf5_scope.h"
#include "src/table/read/source_kind.h"
#include "tests/support/tables.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include <cmocka.h>

static const char people[] = "code,long,name,day,count,none\n"
                             "007,1234567890123456789,\"Ann, \"\"A\"\"\",2024-01-31,1,\n"
                             "8,1234567890123456788,,2024-02-01,1000000000000000,\n";

typedef struct {
    size_t columns;
    buffer joined;
} gathering;

static covey_status gather(void *user, const chunk *rows, covey_error *error)
{
    gathering *found = user;
    for (size_t i = 0; i < rows->rows * found->columns; i++) {
        buffer_append(&found->joined, rows->texts[i]);
        buffer_append(&found->joined, "|");
    }
    return buffer_status(&found->joined, error);
}

/* Frees `table`. `expected` is the texts, each before a bar, or else a part of the message. */
static void expect_kept(covey_table *table, text_list kept, const char *expected)
{
    gathering found = {.columns = kept.count};
    covey_error error;
    covey_status status =
        source_read_as(table, &(read_options){.kept = kept}, NULL, 0, gather, &found, &error);
    buffer_put(&found.joined, "", 1, 1);
    if (strchr(expected, '|')) {
        assert_string_equal((char *)found.joined.data, expected);
    } else {
        assert_int_equal(status, COVEY_BAD_INPUT);
        assert_non_null(strstr(error.message, expected));
    }
    buffer_release(&found.joined);
    covey_table_free(table);
}

static covey_table *opened(const char *path)
{
    covey_table *table;
    assert_int_equal(covey_table_open(path, &table, NULL), COVEY_OK);
    return table;
}

static void expect_column(const char *path, const char *name, const char *expected)
{
    expect_kept(opened(path), (text_list){&name, 1}, expected);
}

static void csv_fields_stay_as_they_are(void **unused)
{
    (void)unused;
    write_text("people.csv", people);
    expect_kept(opened("people.csv"), (text_list){(const char *[]){"name", "long", "code"}, 3},
                "Ann, \"A\"|1234567890123456789|007||1234567890123456788|8|");
    expect_column("people.csv", "nome", "--keep");
    write_text("latin.csv", "a,b\n1,caf\xe9\n");
    expect_column("latin.csv", "b", "latin.csv:2: this text is not UTF-8");
}

static void an_import_gives_the_text_or_says_that_it_is_lost(void **unused)
{
    (void)unused;
    write_text("people.csv", people);
    covey_table *source = opened("people.csv");
    table_trial trial;
    trial_prepare(&trial, source, (read_options){0}, DEFAULT_SHARD_ROWS, "people.h5");
    prepared_close(&trial.table);
    covey_table_free(source);
    expect_column("people.h5", "name", "Ann, \"A\"||");
    expect_column("people.h5", "count", "1|1000000000000000|");
    expect_column("people.h5", "code", "leading zeros");
    expect_column("people.h5", "long", "rounded");
    expect_column("people.h5", "day", "dates");
    expect_column("people.h5", "none", "ignored");
}

static void hdf5_integers_keep_every_digit(void **unused)
{
    (void)unused;
    const int64_t items[] = {INT64_MIN, 1234567890123456789, -1, 5};
    hdf5_scope scope;
    hdf5_begin(&scope);
    hid_t made = hdf5_keep(&scope, H5Fcreate("ids.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    hid_t space = hdf5_keep(&scope, H5Screate_simple(2, (hsize_t[]){2, 2}, NULL));
    for (int i = 0; i < 2; i++) {
        hid_t type = i ? H5T_NATIVE_UINT64 : H5T_NATIVE_INT64;
        hid_t set = hdf5_keep(&scope, H5Dcreate2(made, i ? "u" : "s", type, space, H5P_DEFAULT,
                                                 H5P_DEFAULT, H5P_DEFAULT));
        assert_true(H5Dwrite(set, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, items) >= 0);
    }
    hdf5_end(&scope);
    expect_column("ids.h5", "s_0", "-9223372036854775808|-1|");
    expect_column("ids.h5", "s_1", "1234567890123456789|5|");
    expect_column("ids.h5", "u_0", "9223372036854775808|18446744073709551615|");
}

static void numbers_in_memory_read_back_the_same(void **unused)
{
    (void)unused;
    covey_table *table;
    const double values[] = {0.1, NAN, 1e15};
    covey_table_create(3, &table, NULL);
    covey_table_add_numbers(table, "x", values, 1, NULL);
    expect_kept(table, (text_list){(const char *[]){"x"}, 1}, "0.1||1000000000000000|");
}

/* A kind of source that the library doesn't have: the second of every three floats. */
static covey_status feed_floats(const covey_table *table, collector *into, covey_error *error)
{
    TRY(match_columns(into, &(source_column){.name = "x", .is_typed = true}, 1, error));
    const float *stored = (const void *)table->content;
    TRY(collector_put_numbers(into, 0, 1, stored + 1, CELL_F32, 3, 2, error));
    return collector_advance(into, 2, error);
}

static void another_kind_of_source_needs_only_its_feed(void **unused)
{
    (void)unused;
    static const source_kind floats = {.feed = feed_floats};
    const float stored[] = {1, 2.5F, 3, 4, -5, 6};
    covey_table *table;
    assert_int_equal(source_create(&floats, stored, sizeof stored, &table, NULL), COVEY_OK);
    table_trial trial;
    trial_prepare(&trial, table, (read_options){0}, DEFAULT_SHARD_ROWS, "floats.h5");
    trial_expect(&trial, "x:n|2.5|-5", "");
    expect_kept(table, (text_list){(const char *[]){"x"}, 1}, "2.5|-5|");
}

static void a_pipe_is_read_once_and_never_surveyed(void **unused)
{
    (void)unused;
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    gzFile packed = gzdopen(ends[1], "wb");
    gzputs(packed, people);
    gzclose(packed);
    dup2(ends[0], STDIN_FILENO);
    table_trial trial;
    trial_read(&trial, "-", (read_options){0});
    trial_expect(&trial, NULL, "read only once");
    expect_column("-", "code", "007|8|");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv_fields_stay_as_they_are),
        cmocka_unit_test(an_import_gives_the_text_or_says_that_it_is_lost),
        cmocka_unit_test(hdf5_integers_keep_every_digit),
        cmocka_unit_test(numbers_in_memory_read_back_the_same),
        cmocka_unit_test(another_kind_of_source_needs_only_its_feed),
        cmocka_unit_test(a_pipe_is_read_once_and_never_surveyed),
    };
    return cmocka_run_group_tests(tests, tables_enter_folder, tables_remove_folder);
}
