/* The files of tests/formats, cut short, with a bit flipped or with a block overwritten, give the
 * very same result or say that they are damaged.
 *
 * COVEY_TEST_DAMAGE=all cuts at every length and flips a bit of every byte. */
#include "predictor/model/history.h"
#include "src/base/files.h"
#include "src/base/hdf5_scope.h"
#include "src/base/random.h"
#include "src/base/sizes.h"
#include "src/table/store/prepared.h"
#include "tests/support/tables.h"

#include <covey/model.h>
#include <covey/report.h>
#include <fcntl.h>
#include <glob.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

enum { QUICK_TRIALS = 40, MOST_BLOCK_TRIALS = 1000, MOST_PREDICTIONS = 1024 };

static const char COPY[] = "copy.h5";

typedef enum { CUT, FLIP, ZEROS, NOISE, HARM_COUNT } harm;

typedef struct {
    buffer result;
    covey_error error;
    bool was_warned; /* of damage */
} outcome;

typedef covey_status reading_of_copy(outcome *got);

/* Whether a result that differs from the intact one is allowed. */
typedef bool excuse(const outcome *intact, const outcome *got, harm done);

static const char *kept(const char *name)
{
    static char path[4096];
    const char *source = getenv("COVEY_SOURCE");
    assert_non_null(source);
    snprintf(path, sizeof path, "%s/tests/formats/%s", source, name);
    return path;
}

static void append_file(const char *path, buffer *bytes)
{
    file source = {0};
    assert_int_equal(file_open(&source, path, NULL), COVEY_OK);
    size_t size = file_size(&source);
    assert_int_equal(file_read(&source, 0, buffer_extend(bytes, size, 1), size, NULL), COVEY_OK);
    file_release(&source);
}

static bool are_equal(const buffer *one, const buffer *other)
{
    return one->size == other->size &&
           (one->size == 0 || memcmp(one->data, other->data, one->size) == 0);
}

/* Gives the place of the harm, which lies in the `trial`th of `trials` equal stretches. */
static size_t do_harm(buffer *bytes, harm done, size_t trial, size_t trials, random_stream *stream)
{
    size_t at = (trial * bytes->size + random_below(stream, bytes->size)) / trials;
    if (trials == bytes->size)
        at = trial;
    if (done == CUT) {
        bytes->size = at;
    } else if (done == FLIP) {
        bytes->data[at] ^= (uint8_t)(1U << random_below(stream, 8));
    } else {
        size_t block = (size_t)8 << random_below(stream, 10);
        at -= at % block;
        for (size_t i = at; i < size_min(at + block, bytes->size); i++)
            bytes->data[i] = done == ZEROS ? 0 : (uint8_t)random_next(stream);
    }
    return at;
}

static covey_status read_copy(const buffer *bytes, reading_of_copy *read, outcome *got)
{
    unlink(COPY);
    write_bytes(COPY, bytes->data, bytes->size);
    *got = (outcome){0};
    return read(got);
}

static size_t trials_for(harm done, size_t size)
{
    const char *extent = getenv("COVEY_TEST_DAMAGE");
    if (!extent || strcmp(extent, "all") != 0)
        return QUICK_TRIALS;
    return done == CUT || done == FLIP ? size : MOST_BLOCK_TRIALS;
}

static void sweep_file(const char *path, reading_of_copy *read, excuse *is_excused)
{
    static const char *const names[] = {"a cut", "a flipped bit", "zeros", "noise"};
    buffer whole = {0}, harmed = {0};
    outcome intact, got;
    append_file(path, &whole);
    if (read_copy(&whole, read, &intact) != COVEY_OK || intact.was_warned)
        fail_msg("%s, intact: %s", path, intact.error.message);
    random_stream stream = {whole.size};
    size_t total = 0, noticed = 0;
    for (harm done = CUT; done < HARM_COUNT; done++)
        for (size_t trial = 0, trials = trials_for(done, whole.size); trial < trials; trial++) {
            harmed.size = 0;
            buffer_put(&harmed, whole.data, whole.size, 1);
            size_t at = do_harm(&harmed, done, trial, trials, &stream);
            covey_status status = read_copy(&harmed, read, &got);
            bool is_right = status == COVEY_OK
                                ? are_equal(&intact.result, &got.result) ||
                                      (is_excused && is_excused(&intact, &got, done))
                                : status == COVEY_BAD_INPUT && strstr(got.error.message, COPY) &&
                                      strstr(got.error.message, "damaged");
            if (!is_right)
                fail_msg("%s with %s at %zu: %s", path, names[done], at,
                         status == COVEY_OK ? "another result" : got.error.message);
            total++;
            noticed += status != COVEY_OK || got.was_warned;
            buffer_release(&got.result);
        }
    print_message("%s: %zu copies, %zu noticed\n", strrchr(path, '/') + 1, total, noticed);
    assert_true(noticed > total / 4);
    buffer_release(&intact.result);
    buffer_release(&harmed);
    buffer_release(&whole);
}

static void sweep(const char *pattern, reading_of_copy *read, excuse *is_excused)
{
    glob_t found;
    assert_int_equal(glob(kept(pattern), 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        sweep_file(found.gl_pathv[i], read, is_excused);
    globfree(&found);
}

static void hear(void *user, covey_event event, const char *text, double fraction)
{
    (void)event;
    (void)fraction;
    ((outcome *)user)->was_warned |= text && strstr(text, "damaged");
}

/* Takes `text`, which may be NULL. */
static void add_text(outcome *got, char *text)
{
    buffer_append(&got->result, text ? text : "");
    covey_free(text);
}

static covey_status predict(const covey_model *model, const char *path, outcome *got)
{
    covey_table *table;
    double predictions[MOST_PREDICTIONS] = {0};
    TRY(covey_table_open(path, &table, &got->error));
    covey_status status =
        covey_model_predict(model, table, NULL, predictions, MOST_PREDICTIONS, NULL, &got->error);
    buffer_put(&got->result, predictions, 1, sizeof predictions);
    covey_table_free(table);
    return status;
}

static covey_status use_model(outcome *got)
{
    covey_model *model;
    char *description;
    TRY(covey_model_load(COPY, &model, &got->error));
    assert_int_equal(covey_model_describe(model, &description, NULL), COVEY_OK);
    bool has_own_rows = strstr(description, "\"assets\"") != NULL;
    add_text(got, description);
    covey_status status =
        predict(model, kept(has_own_rows ? "model-2-generated.rows" : "rows.csv"), got);
    covey_model_free(model);
    return status;
}

static void models(void **unused)
{
    (void)unused;
    sweep("model-*.h5", use_model, NULL);
}

static covey_model *undated_model;

static covey_status predict_table(outcome *got)
{
    return predict(undated_model, COPY, got);
}

static void tables_to_predict(void **unused)
{
    (void)unused;
    assert_int_equal(covey_model_load(kept("model-1-binary.h5"), &undated_model, NULL), COVEY_OK);
    sweep("table-*.h5", predict_table, NULL);
    covey_model_free(undated_model);
}

/* As training does for its labels, before any fit has looked at the shard. */
static covey_status read_columns(outcome *got)
{
    prepared_table table;
    covey_status status = prepared_open(&table, COPY, &got->error);
    for (size_t i = 0; status == COVEY_OK && i < table.shard_count * table.columns.count; i++) {
        size_t shard = i / table.columns.count;
        double *values =
            buffer_extend(&got->result, prepared_shard_rows(&table, shard), sizeof *values);
        status = prepared_read_column(&table, shard, i % table.columns.count, values, &got->error);
    }
    prepared_close(&table);
    return status;
}

static void tables_to_train_on(void **unused)
{
    (void)unused;
    sweep("table-*.h5", read_columns, NULL);
}

static covey_status report_with(const char *trace, const char *option, const char *value,
                                outcome *got)
{
    covey_options *options;
    char *findings;
    assert_int_equal(covey_options_create(&options, NULL), COVEY_OK);
    assert_int_equal(covey_options_set(options, option, value, NULL), COVEY_OK);
    covey_options_set_listener(options, hear, got);
    covey_status status = covey_report(&trace, 1, options, &findings, &got->error);
    add_text(got, findings);
    covey_options_free(options);
    return status;
}

static covey_status report(outcome *got)
{
    TRY(report_with(COPY, "chrome", "spans.json", got));
    append_file("spans.json", &got->result);
    return COVEY_OK;
}

static void traces(void **unused)
{
    (void)unused;
    sweep("trace-*.h5", report, NULL);
}

/* A cut between two records leaves what an earlier kill would have left. */
static bool is_shorter_and_told(const outcome *intact, const outcome *got, harm done)
{
    return got->was_warned || (done == CUT && got->result.size < intact->result.size);
}

static void live_logs(void **unused)
{
    (void)unused;
    sweep("trace-log-*.live", report, is_shorter_and_told);
}

static covey_status recall_history(outcome *got)
{
    buffer records = {0};
    assert_int_equal(rename(COPY, "copy.v1.times"), 0);
    history_read(".", &(listener){hear, got}, &records);
    for (size_t i = 0; i < BUFFER_COUNT(&records, fit_record); i++)
        record_write(&BUFFER_ITEMS(&records, fit_record)[i], &got->result);
    buffer_release(&records);
    return COVEY_OK;
}

static bool has_only_sound_lines(const outcome *intact, const outcome *got, harm done)
{
    for (size_t at = 0, length; at < got->result.size; at += length) {
        const uint8_t *line = got->result.data + at;
        length = (size_t)((const uint8_t *)memchr(line, '\n', got->result.size - at) - line) + 1;
        if (!memmem(intact->result.data, intact->result.size, line, length))
            return false;
    }
    return is_shorter_and_told(intact, got, done);
}

static void histories(void **unused)
{
    (void)unused;
    sweep("history-1.times", recall_history, has_only_sound_lines);
}

static int note_row(void *user, int count, char **cells, char **names)
{
    (void)count;
    (void)names;
    buffer_append(user, cells[0]);
    return 0;
}

/* SQLite has no checksums, so only its structure can be vouched for. */
static covey_status add_to_database(outcome *got)
{
    buffer before = {0}, after = {0};
    append_file(COPY, &before);
    covey_status status = report_with(kept("trace-2.h5"), "database", COPY, got);
    append_file(COPY, &after);
    assert_true(status == COVEY_OK || are_equal(&before, &after));
    buffer_release(&before);
    buffer_release(&after);
    TRY(status);
    sqlite3 *database;
    assert_int_equal(sqlite3_open(COPY, &database), SQLITE_OK);
    sqlite3_exec(database, "PRAGMA quick_check", note_row, &got->result, NULL);
    sqlite3_close(database);
    return COVEY_OK;
}

static void databases(void **unused)
{
    (void)unused;
    sweep("database-*.db", add_to_database, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(models),
        cmocka_unit_test(tables_to_predict),
        cmocka_unit_test(tables_to_train_on),
        cmocka_unit_test(traces),
        cmocka_unit_test(live_logs),
        cmocka_unit_test(histories),
        cmocka_unit_test(databases),
    };
    H5dont_atexit(); /* HDF5 leaks on damaged metadata, and would complain of it */
    cmocka_set_test_filter(getenv("COVEY_TEST_FILTER"));
    return cmocka_run_group_tests(tests, tables_enter_folder, tables_remove_folder);
}
