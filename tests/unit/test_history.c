#include "predictor/model/history.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static char home[] = "/tmp/covey-history-XXXXXX";
static const char FOLDER[] = "state/history";
static size_t warnings;

static void count_warning(void *user, covey_event event, const char *text, double fraction)
{
    (void)user;
    (void)fraction;
    warnings += event == COVEY_EVENT_WARNING && strstr(text, "history") != NULL;
}

static const listener audience = {count_warning, NULL};

static fit_record numbered(size_t number)
{
    return (fit_record){.spec = "gbt:trees=7",
                        .version = 3,
                        .traits = {{[TRAIT_FEATURES] = 12, [TRAIT_CORRELATION] = 0.125F}},
                        .shard_rows = (double)number,
                        .chosen_rows = 1234567,
                        .cost = {.rounds = 7, .may_stop_early = true, .round_seconds = 2.5e-7},
                        .speed = 1.5,
                        .rounds = 6,
                        .seconds = 0.25};
}

static bool append_one(size_t number)
{
    fit_record record = numbered(number);
    return history_append(FOLDER, &record, 1, &audience);
}

static size_t count_records(size_t *newest)
{
    buffer records = {0};
    history_read(FOLDER, &audience, &records);
    size_t count = BUFFER_COUNT(&records, fit_record);
    if (newest && count > 0)
        *newest = (size_t)BUFFER_ITEMS(&records, fit_record)->shard_rows;
    buffer_release(&records);
    return count;
}

static int clear(void **state)
{
    (void)state;
    glob_t found;
    glob("state/history/*", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        remove(found.gl_pathv[i]);
    globfree(&found);
    remove(FOLDER);
    remove("state");
    warnings = 0;
    return 0;
}

static void write_text(const char *path, const char *text)
{
    FILE *out = fopen(path, "w");
    assert_non_null(out);
    fputs(text, out);
    fclose(out);
}

static void a_record_reads_back_unless_a_bit_changed(void **state)
{
    (void)state;
    fit_record written = numbered(5), read;
    buffer text = {0};
    record_write(&written, &text);
    const char *line = (const char *)text.data;
    size_t length = text.size - 1;
    assert_true(record_read(line, length, &read));
    assert_string_equal(read.spec, written.spec);
    assert_memory_equal(&read.traits, &written.traits, sizeof read.traits);
    assert_true(read.version == 3 && read.chosen_rows == 1234567 && read.seconds == 0.25);
    assert_true(read.cost.may_stop_early && read.cost.round_seconds == 2.5e-7);
    for (size_t bit = 0; bit < 8 * length; bit++) {
        text.data[bit / 8] ^= 1U << bit % 8;
        assert_false(record_read(line, length, &read));
        text.data[bit / 8] ^= 1U << bit % 8;
        assert_false(record_read(line, bit / 8, &read));
    }
    buffer_release(&text);
}

static void concurrent_jobs_lose_nothing(void **state)
{
    (void)state;
    const size_t jobs = 8, appends = 5;
    for (size_t job = 0; job < jobs; job++)
        if (fork() == 0) {
            for (size_t i = 0; i < appends; i++) {
                append_one(job);
                count_records(NULL);
            }
            _exit((int)warnings);
        }
    for (int status; wait(&status) > 0;)
        assert_int_equal(status, 0);
    assert_int_equal(count_records(NULL), jobs * appends);
}

static void the_oldest_jobs_go_first(void **state)
{
    (void)state;
    size_t newest = 0;
    for (size_t job = 0; job <= HISTORY_FILE_LIMIT + 2; job++)
        assert_true(append_one(job));
    assert_int_equal(count_records(&newest), HISTORY_FILE_LIMIT);
    assert_int_equal(newest, HISTORY_FILE_LIMIT + 2);
}

static void large_jobs_stay_within_the_size(void **state)
{
    (void)state;
    static fit_record records[2 * HISTORY_JOB_LIMIT];
    const size_t count = sizeof records / sizeof *records;
    for (size_t i = 0; i < count; i++)
        records[i] = numbered(1);
    buffer line = {0};
    record_write(records, &line);
    size_t fitting = HISTORY_BYTE_LIMIT / (line.size * HISTORY_JOB_LIMIT);
    for (size_t job = 0; job < fitting + 2; job++)
        assert_true(history_append(FOLDER, records, count, &audience));
    assert_int_equal(count_records(NULL), fitting * HISTORY_JOB_LIMIT);
    buffer_release(&line);
}

static void damage_costs_one_warning(void **state)
{
    (void)state;
    assert_int_equal(count_records(NULL), 0);
    assert_true(append_one(1));
    write_text("state/history/1.v2.times", "of a later release");
    write_text("state/history/2.v1.times.partial", "of a killed job");
    assert_int_equal(count_records(NULL), 1);
    assert_int_equal(warnings, 0);
    write_text("state/history/3.v1.times", "12345678 gbt 1 2\n");
    write_text("state/history/4.v1.times", "");
    assert_int_equal(count_records(NULL), 1);
    assert_int_equal(warnings, 1);
}

static void a_folder_that_cannot_be_made_costs_a_warning(void **state)
{
    (void)state;
    write_text("state", "a file in its way");
    assert_false(append_one(1));
    assert_int_equal(warnings, 1);
}

static void the_folder_follows_the_xdg_rules(void **state)
{
    (void)state;
    arena memory = {0};
    setenv("HOME", "/home/ada", 1);
    setenv("XDG_STATE_HOME", "/state", 1);
    assert_string_equal(history_folder("given", &memory), "given");
    assert_string_equal(history_folder(NULL, &memory), "/state/covey/history");
    setenv("XDG_STATE_HOME", "relative", 1);
    assert_string_equal(history_folder(NULL, &memory), "/home/ada/.local/state/covey/history");
    unsetenv("HOME");
    assert_null(history_folder(NULL, &memory));
    arena_release(&memory);
}

int main(void)
{
    if (!mkdtemp(home) || chdir(home) != 0)
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_record_reads_back_unless_a_bit_changed),
        cmocka_unit_test_teardown(concurrent_jobs_lose_nothing, clear),
        cmocka_unit_test_teardown(the_oldest_jobs_go_first, clear),
        cmocka_unit_test_teardown(large_jobs_stay_within_the_size, clear),
        cmocka_unit_test_teardown(damage_costs_one_warning, clear),
        cmocka_unit_test_teardown(a_folder_that_cannot_be_made_costs_a_warning, clear),
        cmocka_unit_test(the_folder_follows_the_xdg_rules),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    rmdir(home);
    return failures;
}
