#include "coding/matrix/dataset.h"
#include "coding/matrix/matrix.h"
#include "src/base/io_clock.h"
#include "src/base/sizes.h"

#include <limits.h>
#include <stdlib.h>

struct matrix_storage {
    arena memory;
    matrix_dataset dataset; /* closed for an array */
    file scratch;           /* an array's copy for the other ranks */
};

static const char ARRAY_DATASET[] = "/array";

static covey_status allocate_storage(matrix_reader *reader, covey_error *error)
{
    *reader = (matrix_reader){.storage = calloc(1, sizeof *reader->storage)};
    if (!reader->storage)
        return NO_MEMORY(error);
    reader->files = &reader->storage->dataset.files;
    reader->holder = &reader->storage->dataset.holder;
    return COVEY_OK;
}

static void adopt_view(matrix_reader *reader, matrix stored, bool transpose)
{
    reader->whole = transpose ? matrix_transpose(stored) : stored;
    reader->rows = reader->whole.rows;
    reader->columns = reader->whole.columns;
    reader->precision = reader->whole.type;
    reader->transposed = reader->whole.transposed;
}

static covey_status note_location(matrix_reader *reader, const char *path, const char *dataset,
                                  covey_error *error)
{
    arena *memory = &reader->storage->memory;
    reader->path = path_for_other_ranks(path, memory);
    reader->dataset = arena_printf(memory, "%s", dataset);
    return memory->failed ? NO_MEMORY(error) : COVEY_OK;
}

static covey_status open_file(matrix_reader *reader, const char *path, const char *name,
                              covey_error *error)
{
    matrix_dataset *dataset = &reader->storage->dataset;
    TRY(dataset_open(dataset, path, name, &reader->storage->memory, error));
    size_t side = size_max(dataset->stored.rows, dataset->stored.columns);
    if (side > INT_MAX)
        return BAD_INPUT(error, "%s has a side of %zu, and BLAS takes up to %d", dataset->place,
                         side, INT_MAX);
    reader->name = dataset->place;
    reader->is_vector = dataset->is_vector;
    return note_location(reader, path, dataset->name, error);
}

covey_status matrix_open(matrix_reader *reader, const covey_matrix *source, bool transpose,
                         covey_error *error)
{
    TRY(allocate_storage(reader, error));
    if (!source->path) {
        reader->name = "the array";
        adopt_view(reader, source->array, transpose);
        return COVEY_OK;
    }
    TRY(open_file(reader, source->path, source->dataset, error));
    const matrix_dataset *dataset = &reader->storage->dataset;
    adopt_view(reader, dataset->stored, transpose != dataset->column_major);
    return COVEY_OK;
}

/* In the order that it has in memory, so that nothing is transposed. */
static covey_status save_array(matrix_reader *reader, const char *stem, const char *ending,
                               covey_error *error)
{
    file *scratch = &reader->storage->scratch;
    TRY(file_create_scratch(scratch, stem, ending, error));
    matrix lines = reader->transposed ? matrix_transpose(reader->whole) : reader->whole;
    matrix_writer writer = {.rows = lines.rows, .columns = lines.columns, .precision = lines.type};
    covey_status status = matrix_create(&writer, scratch, ARRAY_DATASET, error);
    if (status == COVEY_OK)
        status = matrix_write(&writer, 0, 0, lines, error);
    if (status == COVEY_OK)
        status = file_publish(&writer.target, error);
    matrix_writer_close(&writer);
    TRY(status);
    return note_location(reader, scratch->path, ARRAY_DATASET, error);
}

covey_status matrix_share(matrix_reader *reader, const char *stem, const char *ending,
                          buffer *setup, covey_error *error)
{
    if (!reader->path)
        TRY(save_array(reader, stem, ending, error));
    buffer_put_string(setup, reader->path);
    buffer_put_string(setup, reader->dataset);
    buffer_put_u64(setup, reader->transposed);
    inputs_share(reader->files, setup);
    return buffer_status(setup, error);
}

covey_status matrix_open_shared(matrix_reader *reader, cursor *setup, covey_error *error)
{
    const char *path = cursor_string(setup), *dataset = cursor_string(setup);
    bool transposed = cursor_u64(setup);
    TRY(allocate_storage(reader, error));
    TRY(file_check_shared(path, error));
    TRY(open_file(reader, path, dataset, error));
    adopt_view(reader, reader->storage->dataset.stored, transposed);
    return inputs_check_shared(reader->files, setup, error);
}

/* Touching a mapped file that was cut short would raise SIGBUS. */
static bool has_changed(const matrix_reader *reader)
{
    const file *holder = reader->holder;
    return holder->path && !stamps_agree(holder->stamp, stamp_from_cache(holder->descriptor));
}

bool matrix_in_place(const matrix_reader *reader, matrix_block block, covey_precision precision,
                     matrix *view)
{
    if (!reader->whole.data || precision != reader->precision || has_changed(reader))
        return false;
    *view = matrix_window(reader->whole, block);
    return true;
}

static covey_status read_block(const matrix_reader *reader, size_t row, size_t column, matrix to,
                               covey_error *error)
{
    if (reader->whole.data) {
        matrix_copy(to, matrix_part(reader->whole, row, column, to.rows, to.columns));
        return COVEY_OK;
    }
    const matrix_dataset *dataset = &reader->storage->dataset;
    io_clock_start();
    covey_status status = reader->transposed
                              ? dataset_read(dataset, column, row, matrix_transpose(to), error)
                              : dataset_read(dataset, row, column, to, error);
    io_clock_stop();
    return status;
}

covey_status matrix_read(const matrix_reader *reader, size_t row, size_t column, matrix to,
                         covey_error *error)
{
    if (has_changed(reader))
        return FILE_CHANGED(reader->holder->path, error);
    covey_status status = read_block(reader, row, column, to, error);
    return has_changed(reader) ? FILE_CHANGED(reader->holder->path, error) : status;
}

void matrix_close(matrix_reader *reader)
{
    if (reader->storage) {
        dataset_close(&reader->storage->dataset);
        file_release(&reader->storage->scratch);
        arena_release(&reader->storage->memory);
        free(reader->storage);
    }
    *reader = (matrix_reader){0};
}
