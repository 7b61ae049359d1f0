#include "tests/support/tables.h"

#include "src/base/text.h"
#include "src/table/cells.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static char folder[] = "/tmp/covey-tables-XXXXXX";

int tables_enter_folder(void **unused)
{
    (void)unused;
    return mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *about, int sort, struct FTW *depth)
{
    (void)about, (void)sort, (void)depth;
    return remove(path);
}

int tables_remove_folder(void **unused)
{
    (void)unused;
    return nftw(folder, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
}

void write_bytes(const char *path, const void *bytes, size_t size)
{
    file written = {0};
    assert_int_equal(file_create_scratch(&written, path, "", NULL), COVEY_OK);
    assert_int_equal(file_write(&written, 0, bytes, size, NULL), COVEY_OK);
    written.temporary = false;
    file_release(&written);
}

void write_text(const char *path, const char *text)
{
    write_bytes(path, text, strlen(text));
}

static void hear(void *user, covey_event event, const char *text, double fraction)
{
    (void)fraction;
    table_trial *trial = user;
    size_t length = strlen(trial->said);
    if (event != COVEY_EVENT_PROGRESS)
        snprintf(trial->said + length, sizeof trial->said - length, "%s\n", text);
}

static void run_trial(table_trial *trial, const covey_table *source, read_options options,
                      size_t shard_limit, const prepared_table *like, const char *output)
{
    bool needed[64];
    memset(needed, true, sizeof needed);
    covey_error error;
    file target = {0};
    *trial = (table_trial){0};
    options.audience = (listener){hear, trial};
    assert_int_equal(file_create_scratch(&target, output, "", NULL), COVEY_OK);
    trial->status =
        like ? table_prepare_like(source, &options, &like->columns, needed, &target, &error)
             : table_prepare(source, &options, shard_limit, true, &target, &error);
    if (trial->status == COVEY_OK)
        assert_int_equal(prepared_open(&trial->table, output, NULL), COVEY_OK);
    else
        hear(trial, COVEY_EVENT_WARNING, error.message, 0);
    target.temporary = false;
    file_release(&target);
}

void trial_prepare(table_trial *trial, const covey_table *source, read_options options,
                   size_t shard_limit, const char *output)
{
    run_trial(trial, source, options, shard_limit, NULL, output);
}

void trial_read_like(table_trial *trial, const char *path, read_options options,
                     const prepared_table *like)
{
    covey_table *source;
    assert_int_equal(covey_table_open(path, &source, NULL), COVEY_OK);
    run_trial(trial, source, options, DEFAULT_SHARD_ROWS, like, "trial.h5");
    covey_table_free(source);
}

void trial_read(table_trial *trial, const char *path, read_options options)
{
    trial_read_like(trial, path, options, NULL);
}

static void render_cell(buffer *out, const column *described, double cell)
{
    if (isnan(cell))
        buffer_append(out, "~");
    else if (described->kind != COLUMN_CATEGORY)
        buffer_append(out, text_from_number(cell).text);
    else
        buffer_append(out, cell == UNSEEN_LEVEL ? "?" : described->levels[(size_t)cell]);
}

const char *trial_render(table_trial *trial)
{
    const schema *columns = &trial->table.columns;
    frame rows = prepared_shard(&trial->table, 0, NULL, 0);
    buffer out = {0};
    for (size_t c = 0; c < columns->count; c++) {
        buffer_append(&out, c ? "," : "");
        buffer_append(&out, columns->columns[c].name);
        buffer_append(&out, (char[]){':', *column_kind_name(columns->columns[c].kind), '\0'});
    }
    for (size_t i = 0; i < rows.rows * rows.width; i++) {
        buffer_append(&out, i % rows.width ? "," : "|");
        render_cell(&out, &columns->columns[i % rows.width], cell_at(rows.values, rows.type, i));
    }
    buffer_put(&out, "", 1, 1);
    const char *text = arena_copy(&trial->table.memory, out.data, out.size, 1);
    buffer_release(&out);
    return text;
}

void trial_expect(table_trial *trial, const char *rendering, const char *phrase)
{
    const char *found = trial->status == COVEY_OK ? trial_render(trial) : NULL;
    bool said_well = *phrase ? strstr(trial->said, phrase) != NULL : !*trial->said;
    bool read_well =
        rendering ? found && strcmp(found, rendering) == 0 : trial->status == COVEY_BAD_INPUT;
    if (!said_well || !read_well)
        fail_msg("expected %s, saying \"%s\"; got %s, saying \"%s\"",
                 rendering ? rendering : "a refusal", phrase, found ? found : "a refusal",
                 trial->said);
    prepared_close(&trial->table);
}

static void assert_same_schemas(const schema *a, const schema *b)
{
    buffer edges_a = {0}, edges_b = {0};
    json_t *json_a = schema_to_json(a, &edges_a), *json_b = schema_to_json(b, &edges_b);
    for (size_t i = 0; i < json_array_size(json_b); i++) /* only HDF5 has arrays */
        json_object_del(json_array_get(json_b, i), "array_shape");
    assert_true(json_equal(json_a, json_b));
    assert_int_equal(edges_a.size, edges_b.size);
    assert_memory_equal(edges_a.data, edges_b.data, edges_a.size);
    json_decref(json_a);
    json_decref(json_b);
    buffer_release(&edges_a);
    buffer_release(&edges_b);
}

void assert_same_tables(const prepared_table *a, const prepared_table *b)
{
    assert_same_schemas(&a->columns, &b->columns);
    assert_int_equal(a->rows, b->rows);
    assert_int_equal(a->shard_count, b->shard_count);
    for (size_t shard = 0; shard < a->shard_count; shard++) {
        frame left = prepared_shard(a, shard, NULL, 0), right = prepared_shard(b, shard, NULL, 0);
        size_t cells = left.rows * left.width;
        assert_int_equal(left.type, right.type);
        assert_memory_equal(left.values, right.values, cells * cell_size(left.type));
        assert_memory_equal(left.row_bins, right.row_bins, cells);
        assert_memory_equal(left.column_bins, right.column_bins, cells);
    }
}
