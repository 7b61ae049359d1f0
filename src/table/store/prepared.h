/* A table prepared for training: binned, dealt into shards, and mapped read-only, so that a node
 * holds one copy however many ranks it runs. docs/formats.md describes the file. */
#ifndef COVEY_TABLE_STORE_PREPARED_H
#define COVEY_TABLE_STORE_PREPARED_H

#include "src/base/random.h"
#include "src/base/window.h"
#include "src/table/chunk.h"
#include "src/table/frame.h"
#include "src/table/store/storage.h"

enum { DEFAULT_SHARD_ROWS = 1 << 20, SHARD_ROW_LIMIT = 1 << 26 };

typedef struct {
    arena memory;
    schema columns;
    uint64_t rows;
    gap_list gaps;
    size_t shard_limit; /* the "shard-rows" that it was prepared with */
    size_t shard_count; /* their sizes differ by one row at most */
    file opened;
    table_layout layout;
    file_window whole;
    _Atomic bool *verified; /* for each shard */
} prepared_table;

/* True for the output of `covey import`. */
bool prepared_is_file(const char *path);

/* Call prepared_close() afterwards, on failure too. A zeroed table is closed. */
covey_status prepared_open(prepared_table *table, const char *path, covey_error *error);
void prepared_close(prepared_table *table);

/* False for a job's own scratch file, which nobody else changes. */
bool prepared_is_imported(const prepared_table *table);

/* Fails unless the file is the one of which the root has the stamp `roots`. */
covey_status prepared_check_version(const prepared_table *table, file_stamp roots,
                                    covey_error *error);

size_t prepared_shard_rows(const prepared_table *table, size_t shard);

/* Where in the input a row of a shard came from, counting from 0. */
uint64_t prepared_input_row(const prepared_table *table, size_t shard, size_t row);

/* Checks a shard against its checksums, if the file has them. Safe from several threads. */
covey_status prepared_verify_shard(const prepared_table *table, size_t shard, covey_error *error);

/* The job has verified every shard, on some rank. Reading a few rows then reads no more. */
void prepared_trust(const prepared_table *table);

/* A view of a shard whose features are the columns position[0..count), which it borrows. */
frame prepared_shard(const prepared_table *table, size_t shard, const uint32_t *position,
                     size_t count);

/* The three forms in which a shard's cells are stored, as flags. */
typedef enum { SHARD_VALUES = 1, SHARD_ROW_BINS = 2, SHARD_COLUMN_BINS = 4 } shard_form;
enum { SHARD_FORM_COUNT = 3 };

/* Of the largest shard, in these forms. */
size_t prepared_shard_bytes(const prepared_table *table, unsigned forms);

/* Points `rows`, a view of `shard`, at mappings of its own, and reads the `fetched` forms. Close
 * the windows afterwards, on failure too: that gives back all the memory that the view came to
 * hold. */
covey_status prepared_map_shard(const prepared_table *table, size_t shard, unsigned fetched,
                                file_window windows[SHARD_FORM_COUNT], frame *rows,
                                covey_error *error);

/* Gives back the pages that other views have touched. The views stay valid. */
void prepared_drop_pages(const prepared_table *table);

/* A view of the values of all shards, one after another, without bins. The table must have
 * fewer than 2^31 rows. */
frame prepared_all_values(const prepared_table *table, const uint32_t *position, size_t count);

/* Copies one column of a shard without touching the table's mapping, so that tasks which use only
 * bins never have the values resident. Verifies the shard first. Safe from several threads. */
covey_status prepared_read_column(const prepared_table *table, size_t shard, size_t index,
                                  double *values, covey_error *error);

/* Copies the chosen rows whole and as they are stored, without touching the mapping. */
covey_status prepared_read_rows(const prepared_table *table, const shard_row *chosen, size_t count,
                                void *stored, covey_error *error);

/* Draws one row from each of `count` even stretches of the input rows. The
 * cells live in `memory`. */
covey_status prepared_sample_rows(const prepared_table *table, size_t count, random_stream *random,
                                  arena *memory, double **cells, covey_error *error);

#endif
