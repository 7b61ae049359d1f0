/* Tables: the rows to train on or to predict, in a file or in the caller's arrays. Needs no MPI. */
#ifndef COVEY_TABLE_H
#define COVEY_TABLE_H

#include <covey/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Says where rows are. They are read by the calls that use the table, with those calls' options. */
typedef struct covey_table covey_table;

/* A CSV or TSV file (gzip too), a Parquet file, the output of covey_table_import(), a plain HDF5
 * file, whose path may end in ":/group", or a folder of such parts, which are listed now. The path
 * "-" is CSV on standard input, which one call may read, to predict or to evaluate. Copies `path`.
 */
COVEY_API covey_status covey_table_open(const char *path, covey_table **table, covey_error *error);

/* A table of `rows` rows in memory, with no columns yet. */
COVEY_API covey_status covey_table_create(size_t rows, covey_table **table, covey_error *error);

struct ArrowArrayStream;

/* A table in memory from a stream of record batches, by Apache Arrow's C stream interface. It reads
 * the stream to its end and releases it, on failure too. The batches are kept, and not copied,
 * until the table is freed. Further columns may be added. */
COVEY_API covey_status covey_table_from_arrow(struct ArrowArrayStream *stream, covey_table **table,
                                              covey_error *error);

/* Of a table in memory; 0 for any other. */
COVEY_API size_t covey_table_rows(const covey_table *table);

/* Adds a numeric column whose row r is values[r * stride]; NaN is a missing value.
 * Copies `name`, and borrows `values` until the table is freed. */
COVEY_API covey_status covey_table_add_numbers(covey_table *table, const char *name,
                                               const double *values, size_t stride,
                                               covey_error *error);

/* Adds a categorical column of UTF-8 strings; NULL and "" are missing values.
 * Copies `name`, and borrows `values` until the table is freed. */
COVEY_API covey_status covey_table_add_strings(covey_table *table, const char *name,
                                               const char *const *values, covey_error *error);

/* Prepares `table` for training once, into the file named by the option "output".
 * Unless `description` is NULL, it gets what covey_table_describe() would give.
 * covey_import() writes the same file with several threads and ranks. */
COVEY_API covey_status covey_table_import(const covey_table *table, const covey_options *options,
                                          char **description, covey_error *error);

/* Reads the table and describes its columns as a JSON object. The caller owns `*description` and
 * frees it with covey_free(). */
COVEY_API covey_status covey_table_describe(const covey_table *table, const covey_options *options,
                                            char **description, covey_error *error);

/* Accepts NULL. */
COVEY_API void covey_table_free(covey_table *table);

#ifdef __cplusplus
}
#endif
#endif
