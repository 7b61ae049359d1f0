/* Preparing small tables in tests, and seeing what came of them. Failures end the cmocka test. */
#ifndef COVEY_TESTS_TABLES_H
#define COVEY_TESTS_TABLES_H

#include "src/table/read/prepare.h"

/* A group's set-up and tear-down: tests run in a folder of their own, which is removed. */
int tables_enter_folder(void **unused);
int tables_remove_folder(void **unused);

void write_bytes(const char *path, const void *bytes, size_t size);
void write_text(const char *path, const char *text);

typedef struct {
    covey_status status;
    char said[4096]; /* the notes, the warnings and the error, a line each */
    prepared_table table;
} table_trial;

/* Prepares `source` durably into the file `output`, and opens that if it succeeds. */
void trial_prepare(table_trial *trial, const covey_table *source, read_options options,
                   size_t shard_limit, const char *output);

/* Likewise from a file, with the default size of shards. */
void trial_read(table_trial *trial, const char *path, read_options options);

/* Likewise with the schema of another table. */
void trial_read_like(table_trial *trial, const char *path, read_options options,
                     const prepared_table *like);

/* A table of one shard as text: "name:kind,name:kind|cell,cell|cell,cell", with the kinds n, d and
 * c, "~" for a missing cell and "?" for an unseen level. It lives as long as the table. */
const char *trial_render(table_trial *trial);

/* Checks that the trial failed for bad input, or else gave `rendering`; and that it said `phrase`,
 * or nothing if that is empty. Then closes it. */
void trial_expect(table_trial *trial, const char *rendering, const char *phrase);

/* The schemas, the values and both kinds of bins are the same. */
void assert_same_tables(const prepared_table *a, const prepared_table *b);

#endif
