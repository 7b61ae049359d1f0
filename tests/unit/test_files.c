/* Outputs that appear whole or not at all, and the archives written into them. */
#include "src/base/archive.h"

#include <covey/model.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static char folder[] = "/tmp/covey-test-XXXXXX";

static int enter_folder(void **unused)
{
    (void)unused;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

/* Fails if a test left a partial or scratch file behind. */
static int remove_folder(void **unused)
{
    (void)unused;
    unlink("out");
    return rmdir(folder);
}

static void write_output(const char *path, char content, bool commit)
{
    output_file output = {0};
    assert_int_equal(output_claim(&output, path, NULL), COVEY_OK);
    assert_int_equal(file_write(&output.partial, 0, &content, 1, NULL), COVEY_OK);
    if (commit)
        assert_int_equal(output_commit(&output, NULL), COVEY_OK);
    output_release(&output);
}

static char content_of(const char *path)
{
    file opened = {0};
    char content = 0;
    assert_int_equal(file_open(&opened, path, NULL), COVEY_OK);
    assert_int_equal(file_read(&opened, 0, &content, 1, NULL), COVEY_OK);
    assert_int_equal(file_read(&opened, 1, &content, 1, NULL), COVEY_BAD_INPUT);
    file_release(&opened);
    return content;
}

static void an_output_changes_only_at_its_commit(void **state)
{
    (void)state;
    write_output("out", 'a', true);
    write_output("out", 'b', false);
    assert_int_equal(content_of("out"), 'a');
    assert_int_not_equal(access("out.partial", F_OK), 0);
}

static void an_output_keeps_the_link_and_mode_of_what_it_replaces(void **state)
{
    (void)state;
    struct stat about;
    write_output("out", 'a', true);
    assert_int_equal(chmod("out", 0600) | symlink("out", "link"), 0);
    write_output("link", 'b', true);
    assert_int_equal(unlink("link") | stat("out", &about), 0);
    assert_int_equal(content_of("out"), 'b');
    assert_int_equal(about.st_mode & 0777, 0600);
}

static void a_second_claim_fails_and_leaves_the_first_alone(void **state)
{
    (void)state;
    output_file first = {0}, second = {0};
    covey_error error;
    assert_int_equal(output_claim(&first, "out", NULL), COVEY_OK);
    assert_int_equal(output_claim(&second, "out", &error), COVEY_BAD_INPUT);
    assert_non_null(strstr(error.message, "another job"));
    output_release(&second);
    assert_int_equal(output_commit(&first, NULL), COVEY_OK);
    output_release(&first);
}

static void pipes_and_folders_are_refused_without_waiting(void **state)
{
    (void)state;
    file opened = {0};
    output_file output = {0};
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_int_equal(file_open(&opened, "pipe", NULL), COVEY_BAD_INPUT);
    assert_int_equal(output_claim(&output, "pipe", NULL), COVEY_BAD_INPUT);
    assert_int_equal(output_claim(&output, "absent/out", NULL), COVEY_BAD_INPUT);
    output_release(&output);
    unlink("pipe");
}

static const archive_format format = {"sample", 2};
static const double numbers[] = {1, -2, 3.5, 4e100, 5, 6};

static void write_sample(file *target)
{
    archive_array array = {.name = "group/numbers",
                           .type = ITEM_F64,
                           .dimensions = 2,
                           .shape = {2, 3},
                           .data = numbers};
    json_t *manifest = json_pack("{s:i}", "rows", 2);
    assert_int_equal(file_create_unique(target, ".", NULL), COVEY_OK);
    assert_int_equal(archive_write(target, &format, manifest, &array, 1, NULL), COVEY_OK);
    json_decref(manifest);
}

/* Whatever it reads without an error must be what was written. */
static covey_status read_sample(const char *path, archive_format expected, covey_error *error)
{
    archive opened;
    buffer bytes = {0};
    covey_status status = archive_open(&opened, path, &expected, error);
    if (status == COVEY_OK)
        status = archive_read(&opened, "group/numbers", &bytes, error);
    if (status == COVEY_OK) {
        assert_int_equal(json_integer_value(json_object_get(opened.manifest, "rows")), 2);
        assert_int_equal(bytes.size, sizeof numbers);
        assert_memory_equal(bytes.data, numbers, sizeof numbers);
    }
    buffer_release(&bytes);
    archive_close(&opened);
    return status;
}

static void an_archive_opens_under_its_own_format_only(void **state)
{
    (void)state;
    file target = {0};
    covey_error error;
    write_sample(&target);
    assert_int_equal(read_sample(target.path, format, NULL), COVEY_OK);
    assert_int_equal(read_sample(target.path, (archive_format){"sample", 3}, NULL), COVEY_OK);
    assert_int_equal(read_sample(target.path, (archive_format){"sample", 1}, &error),
                     COVEY_BAD_INPUT);
    assert_non_null(strstr(error.message, "newer Covey"));
    assert_false(archive_is(target.path, &(archive_format){"other", 2}));
    file_release(&target);
}

static void an_archive_opens_while_the_caller_has_it_open(void **state)
{
    (void)state;
    file target = {0};
    write_sample(&target);
    hid_t callers = H5Fopen(target.path, H5F_ACC_RDONLY, H5P_DEFAULT);
    assert_int_equal(read_sample(target.path, (archive_format){"sample", 2}, NULL), COVEY_OK);
    assert_true(H5Fclose(callers) >= 0);
    file_release(&target);
}

static void a_damaged_archive_never_gives_other_numbers(void **state)
{
    (void)state;
    file target = {0};
    size_t refusals = 0;
    write_sample(&target);
    for (uint64_t offset = 0; offset < file_size(&target); offset += 5) {
        uint8_t byte;
        assert_int_equal(file_read(&target, offset, &byte, 1, NULL), COVEY_OK);
        file_write(&target, offset, &(uint8_t){byte ^ 0x10}, 1, NULL);
        refusals += read_sample(target.path, format, NULL) == COVEY_BAD_INPUT;
        file_write(&target, offset, &byte, 1, NULL);
    }
    assert_true(refusals > sizeof numbers / 5);
    assert_int_equal(ftruncate(target.descriptor, 600), 0);
    assert_int_equal(read_sample(target.path, format, NULL), COVEY_BAD_INPUT);
    file_release(&target);
}

static void a_saved_model_is_as_private_as_its_source_and_replaces_no_other_data(void **state)
{
    (void)state;
    char kept[PATH_MAX];
    snprintf(kept, sizeof kept, "%s/tests/formats/model-1-binary.h5", getenv("COVEY_SOURCE"));
    covey_model *first, *second;
    assert_int_equal(covey_model_load(kept, &first, NULL), COVEY_OK);
    assert_int_equal(covey_model_save(first, "private.h5", NULL), COVEY_OK);
    assert_int_equal(covey_model_save(first, "copy.h5", NULL), COVEY_OK);
    assert_int_equal(chmod("private.h5", 0600) | chmod("copy.h5", 0644), 0);
    assert_int_equal(covey_model_load("private.h5", &second, NULL), COVEY_OK);
    assert_int_equal(covey_model_save(second, "copy.h5", NULL), COVEY_OK);
    assert_int_equal(stamp_of_path("copy.h5").mode & 0777, 0600);
    write_output("out", 'a', true);
    assert_int_equal(covey_model_save(second, "out", NULL), COVEY_BAD_INPUT);
    assert_int_equal(unlink("private.h5") | unlink("copy.h5"), 0);
    covey_model_free(first);
    covey_model_free(second);
}

/* HDF5 reads the variable when it starts, which it does anew after H5close(). */
static void the_library_writes_whatever_locks_a_site_asks_of_hdf5(void **state)
{
    (void)state;
    covey_table *table;
    covey_options *options;
    assert_int_equal(covey_table_create(6, &table, NULL), COVEY_OK);
    assert_int_equal(covey_table_add_numbers(table, "x", numbers, 1, NULL), COVEY_OK);
    assert_int_equal(covey_options_create(&options, NULL), COVEY_OK);
    assert_int_equal(covey_options_set(options, "output", "table.h5", NULL), COVEY_OK);
    for (const char *const *wish = (const char *[]){"TRUE", "BEST_EFFORT", NULL}; *wish; wish++) {
        char *description;
        H5close();
        setenv("HDF5_USE_FILE_LOCKING", *wish, true);
        assert_int_equal(covey_table_import(table, options, &description, NULL), COVEY_OK);
        covey_free(description);
    }
    unlink("table.h5");
    covey_options_free(options);
    covey_table_free(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_output_changes_only_at_its_commit),
        cmocka_unit_test(an_output_keeps_the_link_and_mode_of_what_it_replaces),
        cmocka_unit_test(a_second_claim_fails_and_leaves_the_first_alone),
        cmocka_unit_test(pipes_and_folders_are_refused_without_waiting),
        cmocka_unit_test(an_archive_opens_under_its_own_format_only),
        cmocka_unit_test(an_archive_opens_while_the_caller_has_it_open),
        cmocka_unit_test(a_saved_model_is_as_private_as_its_source_and_replaces_no_other_data),
        cmocka_unit_test(the_library_writes_whatever_locks_a_site_asks_of_hdf5),
        cmocka_unit_test(a_damaged_archive_never_gives_other_numbers),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
