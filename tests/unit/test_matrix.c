#include "coding/matrix/matrix.h"
#include "src/base/hdf5_scope.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/base/thread_pool.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { ROWS = 70, COLUMNS = 45, GAP = 3, TRIALS = 40, UNTOUCHED = -7 };

static char folder[] = "/tmp/covey-matrix-XXXXXX";
static double truth[ROWS][COLUMNS]; /* whole numbers, which every stored type holds exactly */

#define SUCCEEDS(call) assert_int_equal(call, COVEY_OK)

static double element(matrix view, size_t i, size_t j)
{
    size_t at = view.transposed ? j * view.stride + i : i * view.stride + j;
    return view.type == COVEY_FLOAT32 ? ((float *)view.data)[at] : ((double *)view.data)[at];
}

static hid_t put_dataset(hdf5_scope *scope, hid_t handle, const char *name, hid_t type,
                         hid_t creation, int rank, const hsize_t *shape)
{
    hid_t space = hdf5_keep(scope, H5Screate_simple(rank, shape, NULL));
    hid_t dataset = H5Dcreate2(handle, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, truth);
    return hdf5_keep(scope, dataset);
}

static void mark_as_matlabs(hdf5_scope *scope, hid_t dataset, const char *class)
{
    hid_t type = hdf5_keep(scope, H5Tcopy(H5T_C_S1));
    H5Tset_size(type, strlen(class));
    hid_t space = hdf5_keep(scope, H5Screate(H5S_SCALAR));
    hid_t attribute = H5Acreate2(dataset, "MATLAB_class", type, space, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(hdf5_keep(scope, attribute), type, class);
}

/* With a user block, as MATLAB writes, so that offsets in the file differ from HDF5's addresses. */
static int write_inputs(void **state)
{
    (void)state;
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return -1;
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < COLUMNS; j++)
            truth[i][j] = (double)(100 * i + j);
    hdf5_scope scope;
    hdf5_begin(&scope);
    hid_t layout = hdf5_keep(&scope, H5Pcreate(H5P_FILE_CREATE));
    H5Pset_userblock(layout, 512);
    hid_t handle = hdf5_keep(&scope, H5Fcreate("in.h5", H5F_ACC_TRUNC, layout, H5P_DEFAULT));
    hid_t packed = hdf5_keep(&scope, H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_chunk(packed, 2, (hsize_t[]){16, 7});
    H5Pset_deflate(packed, 1);
    const hsize_t shape[] = {ROWS, COLUMNS, 1};
    put_dataset(&scope, handle, "double", H5T_IEEE_F64LE, H5P_DEFAULT, 2, shape);
    put_dataset(&scope, handle, "single", H5T_IEEE_F32LE, H5P_DEFAULT, 2, shape);
    put_dataset(&scope, handle, "big", H5T_IEEE_F64BE, H5P_DEFAULT, 2, shape);
    put_dataset(&scope, handle, "whole", H5T_STD_I16LE, H5P_DEFAULT, 2, shape);
    put_dataset(&scope, handle, "packed", H5T_IEEE_F64LE, packed, 2, shape);
    put_dataset(&scope, handle, "cube", H5T_IEEE_F64LE, H5P_DEFAULT, 3, shape);
    put_dataset(&scope, handle, "vector", H5T_STD_I32BE, H5P_DEFAULT, 1, &shape[1]);
    put_dataset(&scope, handle, "text", H5T_C_S1, H5P_DEFAULT, 2, shape);
    mark_as_matlabs(&scope, put_dataset(&scope, handle, "matlab", H5T_IEEE_F64LE, packed, 2, shape),
                    "double");
    mark_as_matlabs(&scope, put_dataset(&scope, handle, "chars", H5T_STD_U16LE, packed, 2, shape),
                    "char");
    hid_t virtual = hdf5_keep(&scope, H5Pcreate(H5P_DATASET_CREATE));
    hid_t space = hdf5_keep(&scope, H5Screate_simple(2, shape, NULL));
    H5Pset_virtual(virtual, space, "gone.h5", "/A", space);
    hdf5_keep(&scope, H5Dcreate2(handle, "virtual", H5T_IEEE_F64LE, space, H5P_DEFAULT, virtual,
                                 H5P_DEFAULT));
    H5Lcreate_external("gone.h5", "/A", handle, "link", H5P_DEFAULT, H5P_DEFAULT);
    return hdf5_end(&scope) ? 0 : -1;
}

static int remove_inputs(void **state)
{
    (void)state;
    return unlink("in.h5") | rmdir(folder); /* which fails if a scratch file was left */
}

static covey_status open_path(matrix_reader *reader, const char *path, bool transpose,
                              covey_error *error)
{
    covey_matrix *matrix;
    SUCCEEDS(covey_matrix_open(path, &matrix, NULL));
    covey_status status = matrix_open(reader, matrix, transpose, error);
    covey_matrix_free(matrix);
    return status;
}

typedef struct {
    const matrix_reader *reader;
    bool flipped; /* the reader should give the transpose of `truth` */
    size_t wrong[TRIALS];
} trials;

static void read_random_block(void *context, size_t trial, size_t member)
{
    (void)member;
    trials *run = context;
    random_stream stream = {trial};
    matrix_block block = {.row = random_below(&stream, run->reader->rows),
                          .column = random_below(&stream, run->reader->columns)};
    block.rows = random_below(&stream, run->reader->rows - block.row + 1);
    block.columns = random_below(&stream, run->reader->columns - block.column + 1);
    double room[(ROWS + GAP) * (ROWS + GAP)];
    matrix to = {room,     block.rows, block.columns, ROWS + GAP, (covey_precision)(trial & 1),
                 trial & 2};
    run->wrong[trial] = matrix_read(run->reader, block.row, block.column, to, NULL) != COVEY_OK;
    matrix in_place = to;
    matrix_in_place(run->reader, block, to.type, &in_place);
    for (size_t i = 0; i < block.rows; i++)
        for (size_t j = 0; j < block.columns; j++) {
            size_t row = block.row + i, column = block.column + j;
            double wanted = run->flipped ? truth[column][row] : truth[row][column];
            run->wrong[trial] += element(to, i, j) != wanted || element(in_place, i, j) != wanted;
        }
}

static void check_blocks(const matrix_reader *reader, bool flipped)
{
    assert_int_equal(reader->rows, flipped ? COLUMNS : ROWS);
    assert_int_equal(reader->columns, flipped ? ROWS : COLUMNS);
    trials run = {.reader = reader, .flipped = flipped};
    thread_pool *threads = thread_pool_start(3);
    thread_pool_run(threads, TRIALS, read_random_block, &run);
    thread_pool_stop(threads);
    for (size_t trial = 0; trial < TRIALS; trial++)
        assert_int_equal(run.wrong[trial], 0);
}

static void check_here_and_shared(matrix_reader *reader, bool flipped)
{
    buffer setup = {0};
    matrix_reader other = {0};
    SUCCEEDS(matrix_share(reader, "scratch", ".a", &setup, NULL));
    cursor in = cursor_over(&setup);
    SUCCEEDS(matrix_open_shared(&other, &in, NULL));
    assert_true(cursor_finished(&in));
    buffer_release(&setup);
    check_blocks(reader, flipped);
    check_blocks(&other, flipped);
    matrix_close(&other);
    matrix_close(reader);
}

static void every_storage_gives_the_same_blocks(void **state)
{
    (void)state;
    const struct {
        const char *path;
        covey_precision precision;
        bool mapped, flipped;
    } cases[] = {{"in.h5:/double", COVEY_FLOAT64, true, false},
                 {"in.h5:single", COVEY_FLOAT32, true, false},
                 {"in.h5:/big", COVEY_FLOAT64, false, false},
                 {"in.h5:/whole", COVEY_FLOAT64, false, false},
                 {"in.h5:/packed", COVEY_FLOAT64, false, false},
                 {"in.h5:/matlab", COVEY_FLOAT64, false, true}};
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        bool transpose = i % 2;
        matrix_reader reader = {0};
        SUCCEEDS(open_path(&reader, cases[i / 2].path, transpose, NULL));
        assert_int_equal(reader.precision, cases[i / 2].precision);
        assert_int_equal(reader.whole.data != NULL, cases[i / 2].mapped);
        check_here_and_shared(&reader, transpose != cases[i / 2].flipped);
    }
}

static void save_truth(const char *path)
{
    output_file output = {0};
    matrix_writer writer = {.rows = ROWS, .columns = COLUMNS};
    SUCCEEDS(output_claim(&output, path, NULL));
    SUCCEEDS(matrix_create(&writer, &output.partial, "/A", NULL));
    SUCCEEDS(matrix_write(&writer, 0, 0, matrix_packed(truth, ROWS, COLUMNS, COVEY_FLOAT64), NULL));
    SUCCEEDS(output_commit(&output, NULL));
    matrix_writer_close(&writer);
    output_release(&output);
}

/* Products and operators get their numbers in no other way. */
static void a_reader_gives_only_the_version_that_the_root_opened(void **state)
{
    (void)state;
    matrix_reader root = {0}, late = {0}, cut = {0};
    buffer setup = {0};
    save_truth("A.h5");
    SUCCEEDS(open_path(&root, "A.h5", false, NULL));
    SUCCEEDS(matrix_share(&root, NULL, NULL, &setup, NULL));
    save_truth("A.h5");
    cursor in = cursor_over(&setup);
    assert_int_equal(matrix_open_shared(&late, &in, NULL), COVEY_FAILED);

    double number;
    matrix last = matrix_packed(&number, 1, 1, COVEY_FLOAT64);
    SUCCEEDS(open_path(&cut, "A.h5", false, NULL));
    SUCCEEDS(truncate("A.h5", 0));
    assert_false(matrix_in_place(&cut, (matrix_block){0, 0, 1, 1}, COVEY_FLOAT64, &last));
    assert_int_equal(matrix_read(&cut, ROWS - 1, COLUMNS - 1, last, NULL), COVEY_FAILED);
    matrix_close(&cut);
    matrix_close(&late);
    matrix_close(&root);
    buffer_release(&setup);
    SUCCEEDS(unlink("A.h5"));
}

static void arrays_reach_other_ranks(void **state)
{
    (void)state;
    static float padded[ROWS][COLUMNS + GAP];
    for (size_t i = 0; i < ROWS; i++)
        for (size_t j = 0; j < COLUMNS; j++)
            padded[i][j] = (float)truth[i][j];
    for (int choice = 0; choice < 4; choice++) {
        bool by_columns = choice & 1, transpose = choice & 2;
        covey_matrix *matrix;
        matrix_reader reader = {0};
        SUCCEEDS(covey_matrix_wrap_const(padded, COVEY_FLOAT32, (covey_layout)by_columns,
                                         by_columns ? COLUMNS : ROWS, by_columns ? ROWS : COLUMNS,
                                         COLUMNS + GAP, &matrix, NULL));
        SUCCEEDS(matrix_open(&reader, matrix, transpose, NULL));
        check_here_and_shared(&reader, by_columns != transpose);
        covey_matrix_free(matrix);
    }
}

static void one_dimension_is_a_column(void **state)
{
    (void)state;
    matrix_reader reader = {0};
    SUCCEEDS(open_path(&reader, "in.h5:/vector", false, NULL));
    assert_true(reader.is_vector && reader.rows == COLUMNS && reader.columns == 1);
    double spaced[] = {UNTOUCHED, UNTOUCHED, UNTOUCHED};
    SUCCEEDS(matrix_read(&reader, 5, 0, (matrix){spaced, 2, 1, 2, COVEY_FLOAT64, false}, NULL));
    assert_true(spaced[0] == 5 && spaced[1] == UNTOUCHED && spaced[2] == 6);
    matrix_close(&reader);
}

static void written_blocks_make_a_dataset(void **state)
{
    (void)state;
    file target = {0};
    buffer setup = {0};
    matrix_writer made = {.rows = COLUMNS, .columns = ROWS, .precision = COVEY_FLOAT32},
                  other = {0};
    SUCCEEDS(file_create_scratch(&target, "out", ".h5", NULL));
    SUCCEEDS(matrix_create(&made, &target, "/results/C", NULL));
    matrix_writer_share(&made, &setup);
    cursor in = cursor_over(&setup);
    SUCCEEDS(matrix_writer_open_shared(&other, &in, NULL));
    matrix flipped = matrix_transpose(matrix_packed(truth, ROWS, COLUMNS, COVEY_FLOAT64));
    const matrix_block parts[] = {
        {0, 0, 9, ROWS}, {9, 0, COLUMNS - 9, 4}, {9, 4, COLUMNS - 9, ROWS - 4}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        SUCCEEDS(matrix_write(i % 2 ? &made : &other, parts[i].row, parts[i].column,
                              matrix_window(flipped, parts[i]), NULL));

    static double back[ROWS][COLUMNS];
    flipped.data = back;
    SUCCEEDS(matrix_read_back(&made, 0, 0, flipped, NULL));
    assert_memory_equal(back, truth, sizeof truth);
    matrix_reader reader = {0};
    SUCCEEDS(open_path(&reader, "out.h5", false, NULL));
    assert_string_equal(reader.name, "out.h5:/results/C");
    check_here_and_shared(&reader, true);
    matrix_writer_close(&made);
    matrix_writer_close(&other);
    buffer_release(&setup);
    file_release(&target);
}

static void refusals_name_the_cause(void **state)
{
    (void)state;
    const char *cases[][2] = {{"in.h5:/duoble", "It has /big, /chars, /cube, /double, /matlab,"},
                              {"in.h5", "Name one, as in in.h5:/big"},
                              {"in.h5:/cube", "has 3 dimensions"},
                              {"in.h5:/text", "holds text"},
                              {"in.h5:/chars", "holds text"},
                              {"in.h5:/virtual", "its source gone.h5 is not there"},
                              {"in.h5:/link", "is a link to"},
                              {"absent.h5:/A", "cannot read absent.h5"}};
    covey_error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        matrix_reader reader = {0};
        assert_int_equal(open_path(&reader, cases[i][0], false, &error), COVEY_BAD_INPUT);
        assert_non_null(strstr(error.message, cases[i][1]));
        matrix_close(&reader);
    }
    covey_matrix *matrix;
    assert_int_equal(
        covey_matrix_wrap(truth, COVEY_FLOAT64, COVEY_COLUMN_MAJOR, 9, 2, 8, &matrix, &error),
        COVEY_BAD_INPUT);
    assert_string_equal(error.message, "the leading dimension is 8, but each column has 9 numbers");
    assert_int_equal(covey_matrix_wrap(truth, COVEY_FLOAT64, COVEY_ROW_MAJOR, 2, 2, (size_t)1 << 31,
                                       &matrix, &error),
                     COVEY_BAD_INPUT);
    assert_non_null(strstr(error.message, "up to 2147483647, not 2147483648"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_storage_gives_the_same_blocks),
        cmocka_unit_test(a_reader_gives_only_the_version_that_the_root_opened),
        cmocka_unit_test(arrays_reach_other_ranks),
        cmocka_unit_test(one_dimension_is_a_column),
        cmocka_unit_test(written_blocks_make_a_dataset),
        cmocka_unit_test(refusals_name_the_cause)};
    return cmocka_run_group_tests(tests, write_inputs, remove_inputs);
}
