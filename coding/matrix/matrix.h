/* Reading and writing blocks of a covey_matrix, on any rank. Needs no MPI.
 *
 * The root opens an input or creates an output, and puts it into a setup with a `share` call.
 * Every rank, the root too, can then open it from there. Zero a reader or a writer first, and close
 * it afterwards, on failure too. Blocks must lie inside the matrix.
 */
#ifndef COVEY_MATRIX_MATRIX_H
#define COVEY_MATRIX_MATRIX_H

#include "coding/algebra/matrix.h"
#include "src/base/buffer.h"
#include "src/base/files.h"
#include "src/base/inputs.h"

struct covey_matrix {
    char *path;          /* of the file; NULL for an array */
    const char *dataset; /* such as "/A"; NULL if the path named none */
    matrix array;
    bool read_only; /* the array is not to be written */
};

typedef struct {
    size_t rows, columns; /* after the transposition that was asked for */
    covey_precision precision;
    bool is_vector;   /* the dataset has one dimension */
    const char *name; /* for messages: "A.h5:/A", or "the array" */

    const char *path, *dataset; /* the path is absolute; NULL for an array that is not shared yet */
    bool transposed;            /* the dataset's rows are the reader's columns */
    matrix whole;               /* `values` is NULL unless blocks can be used in place */
    const input_set *files;     /* that its numbers depend on; none for an array */
    const file *holder;         /* the one of them that may be mapped; closed for an array */
    struct matrix_storage *storage;
} matrix_reader;

/* Opens `source`, or with `transpose` its transpose: all else then speaks of the transpose.
 * An array stays borrowed. */
covey_status matrix_open(matrix_reader *reader, const covey_matrix *source, bool transpose,
                         covey_error *error);

/* Appends what matrix_open_shared() needs to `setup`. An array is first saved, once, to the
 * scratch file that file_create_scratch() makes of `stem` and `ending`. It goes with the reader. */
covey_status matrix_share(matrix_reader *reader, const char *stem, const char *ending,
                          buffer *setup, covey_error *error);

/* Fails unless this rank finds the version that the root has. */
covey_status matrix_open_shared(matrix_reader *reader, cursor *setup, covey_error *error);

/* Points `view` at a block where it lies, in the mapped file or the array, and possibly transposed.
 * False if it isn't there in this precision: then use matrix_read(). */
bool matrix_in_place(const matrix_reader *reader, matrix_block block, covey_precision precision,
                     matrix *view);

/* Fills `to` with the block of its shape that starts at (`row`, `column`), converting to its
 * precision and order. Fails once the file has changed. Safe from several threads. */
covey_status matrix_read(const matrix_reader *reader, size_t row, size_t column, matrix to,
                         covey_error *error);

void matrix_close(matrix_reader *reader);

/* A contiguous, row-major dataset, whose blocks any rank writes without HDF5. */
typedef struct {
    size_t rows, columns;
    covey_precision precision;
    bool is_vector; /* a single column, to be stored with one dimension */

    file target;     /* a descriptor of the writer's own */
    uint64_t offset; /* of element (0, 0) */
} matrix_writer;

/* Makes `target`, a claimed output's partial file or a scratch file, an HDF5 file with one dataset,
 * which reads as zeros. Set the writer's first four fields before. */
covey_status matrix_create(matrix_writer *writer, const file *target, const char *dataset,
                           covey_error *error);

void matrix_writer_share(const matrix_writer *writer, buffer *setup);
covey_status matrix_writer_open_shared(matrix_writer *writer, cursor *setup, covey_error *error);

/* Writes `from`, of any precision and order, at (`row`, `column`). Safe from several threads.
 * Other nodes see it after file_publish(&writer->target). */
covey_status matrix_write(const matrix_writer *writer, size_t row, size_t column, matrix from,
                          covey_error *error);

/* Fills `to` with what was written from (`row`, `column`) on. Safe from several threads. */
covey_status matrix_read_back(const matrix_writer *writer, size_t row, size_t column, matrix to,
                              covey_error *error);

void matrix_writer_close(matrix_writer *writer);

#endif
