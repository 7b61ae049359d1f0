/* Prepared tables: the same from every source, dealt fairly, and checked when opened. */
#include "src/base/hdf5_scope.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/base/text.h"
#include "src/table/binning.h"
#include "src/table/read/prepare.h"
#include "src/table/store/storage.h"
#include "tests/support/tables.h"

#include <stdio.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { ROWS = 70001, SHARD_ROWS = 9000 }; /* more rows than the sample holds */

static double numbers[ROWS][2]; /* X_0 is the row's number */
static const char *labels[ROWS];

static covey_table *in_memory(void)
{
    static const char *const names[] = {"rare", "usual", "usual", ""};
    random_stream stream = {1};
    for (size_t r = 0; r < ROWS; r++) {
        numbers[r][0] = (double)r;
        numbers[r][1] = r % 7 ? round(1e4 * random_normal(&stream)) / 100 + 0.0 : NAN;
        labels[r] = names[r % 4];
    }
    covey_table *table;
    assert_int_equal(covey_table_create(ROWS, &table, NULL), COVEY_OK);
    assert_int_equal(covey_table_add_numbers(table, "X_0", &numbers[0][0], 2, NULL), COVEY_OK);
    assert_int_equal(covey_table_add_numbers(table, "X_1", &numbers[0][1], 2, NULL), COVEY_OK);
    assert_int_equal(covey_table_add_strings(table, "y", labels, NULL), COVEY_OK);
    assert_int_equal(covey_table_add_strings(table, "y", labels, NULL), COVEY_BAD_INPUT);
    return table;
}

/* Frees `source`. */
static prepared_table prepare(covey_table *source, size_t shard_limit, const char *output)
{
    table_trial trial;
    trial_prepare(&trial, source, (read_options){0}, shard_limit, output);
    assert_int_equal(trial.status, COVEY_OK);
    covey_table_free(source);
    return trial.table;
}

static covey_table *opened(const char *path)
{
    covey_table *table;
    assert_int_equal(covey_table_open(path, &table, NULL), COVEY_OK);
    return table;
}

static hid_t create_file(hdf5_scope *scope)
{
    hdf5_begin(scope);
    return hdf5_keep(scope, H5Fcreate("plain.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
}

/* Chunked and compressed; of one dimension when `width` is 0. */
static void put_dataset(hdf5_scope *scope, hid_t group, const char *name, hid_t stored, hid_t type,
                        hsize_t rows, hsize_t width, const void *items)
{
    hid_t creation = hdf5_keep(scope, H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(creation, width ? 2 : 1, (hsize_t[]){size_min(rows, 5000), 1});
    H5Pset_deflate(creation, 1);
    hid_t space = hdf5_keep(scope, H5Screate_simple(width ? 2 : 1, (hsize_t[]){rows, width}, NULL));
    hid_t dataset = H5Dcreate2(group, name, stored, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    assert_true(H5Dwrite(hdf5_keep(scope, dataset), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, items) >=
                0);
}

static hid_t text_type(hdf5_scope *scope, size_t size)
{
    hid_t type = hdf5_keep(scope, H5Tcopy(H5T_C_S1));
    H5Tset_size(type, size);
    return type;
}

static void write_as_csv_and_hdf5(void)
{
    FILE *out = fopen("t.csv", "w");
    fputs("X_0,X_1,y\n", out);
    for (size_t r = 0; r < ROWS; r++)
        fprintf(out, "%zu,%.2f,%s\n", r, numbers[r][1], labels[r]);
    assert_int_equal(fclose(out), 0);
    hdf5_scope scope;
    hid_t handle = create_file(&scope), text = text_type(&scope, H5T_VARIABLE);
    put_dataset(&scope, handle, "X", H5T_IEEE_F64BE, H5T_NATIVE_DOUBLE, ROWS, 2, numbers);
    put_dataset(&scope, handle, "y", text, text, ROWS, 0, labels);
    assert_true(hdf5_end(&scope));
}

static void every_source_gives_the_same_table(void **state)
{
    (void)state;
    prepared_table expected = prepare(in_memory(), SHARD_ROWS, "expected.h5");
    prepared_table resharded = prepare(in_memory(), 20000, "imported.h5");
    prepared_close(&resharded);
    write_as_csv_and_hdf5();
    const char *const paths[] = {"t.csv", "plain.h5", "imported.h5"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        prepared_table found = prepare(opened(paths[i]), SHARD_ROWS, "found.h5");
        assert_same_tables(&expected, &found);
        prepared_close(&found);
    }
    assert_string_equal(expected.columns.columns[2].levels[0], "usual");
    assert_int_equal(expected.columns.columns[1].missing_count, divide_up(ROWS, 7));
    prepared_close(&expected);
}

static void shards_are_representative_and_hold_their_rows(void **state)
{
    (void)state;
    static double row_numbers[SHARD_ROWS];
    static uint8_t bins[SHARD_ROWS];
    prepared_table table = prepare(in_memory(), SHARD_ROWS, "t.h5");
    assert_int_equal(table.shard_count, 8);
    for (size_t shard = 0; shard < table.shard_count; shard++) {
        frame rows = prepared_shard(&table, shard, (uint32_t[]){0}, 1);
        assert_int_equal(prepared_read_column(&table, shard, 0, row_numbers, NULL), COVEY_OK);
        column_bin_stored(table.columns.columns, row_numbers, CELL_F64, 1, rows.rows, bins);
        assert_memory_equal(frame_feature_bins(&rows, 0), bins, rows.rows);
        double early = 0, in_phase = 0;
        for (size_t r = 0; r < rows.rows; r++) {
            uint64_t input_row = prepared_input_row(&table, shard, r);
            assert_true(row_numbers[r] == (double)input_row && rows.row_bins[3 * r] == bins[r]);
            early += input_row < ROWS / 2;
            in_phase += input_row % 64 < 32;
        }
        assert_float_equal(early / (double)rows.rows, 0.5, 0.01);
        assert_float_equal(in_phase / (double)rows.rows, 0.5, 0.06);
    }
    prepared_close(&table);
}

static void dealing_is_a_bijection_that_keeps_order(void **state)
{
    (void)state;
    random_stream stream = {2};
    for (int trial = 0; trial < 100; trial++) {
        size_t rows = 1 + random_below(&stream, trial % 2 ? 20000 : 20),
               limit = 1 + random_below(&stream, rows);
        row_dealing plan = dealing_plan(rows, limit);
        assert_int_equal(dealing_shard_start(&plan, plan.shards), rows);
        for (uint64_t row = 0; row < rows; row++) {
            shard_row at = dealing_destination(&plan, row);
            assert_true(at.row < dealing_shard_rows(&plan, at.shard) && at.row < limit);
            assert_int_equal(dealing_input_row(&plan, at.shard, at.row), row);
            assert_true(at.row == 0 || dealing_input_row(&plan, at.shard, at.row - 1) < row);
        }
    }
}

/* Wide enough to be written in several blocks. */
static void a_subset_has_the_chosen_rows(void **state)
{
    (void)state;
    covey_table *wide = in_memory();
    for (int c = 0; c < 40; c++)
        assert_int_equal(
            covey_table_add_numbers(wide, text_from_number(c).text, numbers[0], 2, NULL), COVEY_OK);
    prepared_table table = prepare(wide, SHARD_ROWS, "t.h5"), subset;
    const shard_row chosen[] = {{7, 8000}, {7, 8001}, {0, 3}};
    file target = {0};
    assert_int_equal(file_create_scratch(&target, "subset", ".h5", NULL), COVEY_OK);
    assert_int_equal(table_prepare_subset(&table, chosen, 3, &target, NULL), COVEY_OK);
    assert_int_equal(prepared_open(&subset, target.path, NULL), COVEY_OK);
    frame rows = prepared_shard(&subset, 0, (uint32_t[]){42}, 1);
    for (size_t i = 0; i < COUNT_OF(chosen); i++) {
        frame whole = prepared_shard(&table, chosen[i].shard, rows.position, 1);
        double value;
        frame_row_values(&rows, i, &value);
        assert_true(value == (double)prepared_input_row(&table, chosen[i].shard, chosen[i].row));
        assert_int_equal(frame_feature_bins(&rows, 0)[i],
                         frame_feature_bins(&whole, 0)[chosen[i].row]);
    }
    prepared_close(&subset);
    prepared_close(&table);
    file_release(&target);
}

static void hdf5_types_become_columns(void **state)
{
    (void)state;
    typedef struct {
        int16_t pair[2];
        int8_t flag;
        char word[4];
    } record;
    const record records[] = {{{-1, 2}, 1, "ab "}, {{3, 4}, 0, "NA"}};
    hdf5_scope scope;
    hid_t handle = create_file(&scope), flag = hdf5_keep(&scope, H5Tenum_create(H5T_NATIVE_INT8));
    H5Tenum_insert(flag, "FALSE", &(int8_t){0});
    H5Tenum_insert(flag, "TRUE", &(int8_t){1});
    hid_t compound = hdf5_keep(&scope, H5Tcreate(H5T_COMPOUND, sizeof(record)));
    H5Tinsert(compound, "pair", offsetof(record, pair),
              hdf5_keep(&scope, H5Tarray_create2(H5T_NATIVE_INT16, 1, (hsize_t[]){2})));
    H5Tinsert(compound, "flag", offsetof(record, flag), flag);
    H5Tinsert(compound, "word", offsetof(record, word), text_type(&scope, 4));
    hid_t group = hdf5_keep(&scope, H5Gcreate2(handle, "g", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    put_dataset(&scope, group, "rows", compound, compound, 2, 0, records);
    put_dataset(&scope, group, "time", H5T_STD_U64BE, H5T_NATIVE_INT, 2, 1, (int[]){1700000001, 0});
    put_dataset(&scope, group, "z", H5T_STD_U8LE, H5T_NATIVE_INT, 3, 0, (int[]){1, 2, 3});
    assert_true(hdf5_end(&scope));

    table_trial trial;
    trial_read(&trial, "plain.h5", (read_options){0});
    trial_expect(&trial, NULL, "plain.h5:/train");
    trial_read(&trial, "plain.h5:/g", (read_options){0});
    trial_expect(&trial, NULL, "\"time\" has 2 rows, but \"z\" has 3");
    trial_read(&trial, "plain.h5:/g", (read_options){.ignore = {(const char *[]){"z"}, 1}});
    trial_expect(
        &trial,
        "pair_0:n,pair_1:n,flag:c,word:c,time:n,z:n|-1,2,True,ab,1700000001,~|3,4,False,~,0,~",
        "\"NA\" is read as missing");
    trial_read(&trial, "plain.h5:/g/z", (read_options){.categorical = {(const char *[]){"z"}, 1}});
    trial_expect(&trial, "z:c|1|2|3", "");
}

static void identifiers_are_told_from_features(void **state)
{
    (void)state;
    FILE *out = fopen("t.csv", "w");
    fputs("PassengerId,paid,name,shop\n", out);
    for (int r = 0; r < 200000; r++)
        fprintf(out, "%d,%d,n%d,s%d\n", r, r, r, r / 2);
    assert_int_equal(fclose(out), 0);
    prepared_table table = prepare(opened("t.csv"), DEFAULT_SHARD_ROWS, "t.h5");
    for (size_t c = 0; c < 4; c++)
        assert_int_equal(column_uselessness(&table.columns.columns[c], table.rows) == NULL, c % 2);
    assert_int_equal(table.columns.columns[3].level_count, 100000);
    prepared_close(&table);
}

static void damage_is_refused_or_harmless(void **state)
{
    (void)state;
    static uint8_t bytes[1 << 16];
    write_text("t.csv", "a,b\n1.5,x\n2,y\n3,x\n");
    prepared_table intact = prepare(opened("t.csv"), 2, "t.h5"), damaged;
    size_t size = file_size(&intact.opened), refused = 0;
    assert_in_range(size, 1, sizeof bytes);
    assert_int_equal(file_read(&intact.opened, 0, bytes, size, NULL), COVEY_OK);
    for (size_t at = 0; at < size; at += 7) {
        bytes[at] ^= 4;
        write_bytes("damaged.h5", bytes, size);
        bytes[at] ^= 4;
        covey_status status = prepared_open(&damaged, "damaged.h5", NULL);
        for (size_t shard = 0; status == COVEY_OK && shard < damaged.shard_count; shard++)
            status = prepared_verify_shard(&damaged, shard, NULL);
        if (status == COVEY_OK)
            assert_same_tables(&intact, &damaged);
        refused += status == COVEY_BAD_INPUT;
        prepared_close(&damaged);
    }
    assert_true(refused > 100);
    write_bytes("damaged.h5", bytes, size - 1);
    assert_int_equal(prepared_open(&damaged, "damaged.h5", NULL), COVEY_BAD_INPUT);
    prepared_close(&damaged);
    prepared_close(&intact);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_source_gives_the_same_table),
        cmocka_unit_test(shards_are_representative_and_hold_their_rows),
        cmocka_unit_test(dealing_is_a_bijection_that_keeps_order),
        cmocka_unit_test(a_subset_has_the_chosen_rows),
        cmocka_unit_test(hdf5_types_become_columns),
        cmocka_unit_test(identifiers_are_told_from_features),
        cmocka_unit_test(damage_is_refused_or_harmless),
    };
    return cmocka_run_group_tests(tests, tables_enter_folder, tables_remove_folder);
}
