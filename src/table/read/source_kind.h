/* The kinds of source. A new kind is a file that defines one source_kind. A kind of file also has a
 * row in source_kind.c, and a kind in memory has a function that makes its tables. */
#ifndef COVEY_TABLE_READ_SOURCE_KIND_H
#define COVEY_TABLE_READ_SOURCE_KIND_H

#include "src/table/read/matching.h"

#include <covey/table.h>

/* Only `feed` is always needed, and `claims` for a row among the kinds of file. */
typedef struct {
    /* Whether the table's path leads to this kind, which is asked anew for each use. */
    bool (*claims)(const covey_table *table);

    /* Refuses a path that can't be read, as the table is opened. */
    covey_status (*check_path)(const covey_table *table, covey_error *error);

    /* Refuses the options that can't apply. */
    covey_status (*check_options)(const covey_table *table, const read_options *options,
                                  covey_error *error);

    /* Adds the files that hold rows, beside the table's own. */
    covey_status (*find_files)(const covey_table *table, input_set *files, covey_error *error);

    /* Delivers all the rows in input order, as collector.h says. Safe from several threads. */
    covey_status (*feed)(const covey_table *table, collector *into, covey_error *error);

    void (*release)(void *content);
} source_kind;

extern const source_kind prepared_source, hdf5_source, parquet_source, csv_source;

struct covey_table {
    arena memory;
    const char *name; /* for messages: the path as given, or a phrase */

    const char *file;   /* that path without the object; NULL if there is no file */
    const char *object; /* within an HDF5 file, or NULL */
    const char *origin; /* what an output must not replace: `file`, or that behind standard input */

    const source_kind *kind; /* NULL for a file, whose content decides */
    bool is_stream;
    max_align_t content[]; /* the kind's own */
};

/* A table in memory, whose content is a copy of those `size` bytes. */
covey_status source_create(const source_kind *kind, const void *content, size_t size,
                           covey_table **table, covey_error *error);

const source_kind *source_kind_of(const covey_table *table);

/* A `check_path` for a kind that is one file. */
covey_status source_check_readable(const covey_table *table, covey_error *error);

/* A `check_options` for a kind that is no text. `phrase` is such as "an HDF5 file". */
covey_status source_refuse_csv_options(const covey_table *table, const char *phrase,
                                       const read_options *options, covey_error *error);

/* The table of the parts in the folder that `located` names. Free it on failure too. */
covey_status folder_open(const covey_table *located, covey_table **table, covey_error *error);

/* Reads all of `table`. It may be called again, after interpreter_rewind() on every reader. */
covey_status source_collect(const covey_table *table, collector *into, covey_error *error);

#endif
